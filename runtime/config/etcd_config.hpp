#pragma once

#include "runtime/config/toml_section.hpp"
#include "schema/config.capnp.h"

namespace heddle {

// The `store` key and the [etcd] table of a TOML configuration.
void readEtcdSettings(const TomlSection& top, wire::EtcdSettings::Builder out,
                      std::vector<std::string>& notices);

}  // namespace heddle
