#pragma once

#include "runtime/config/toml_section.hpp"
#include "schema/config.capnp.h"

namespace heddle {

// The [node] table of a TOML configuration.
void readNodeSettings(const TomlSection& node, wire::NodeSettings::Builder out);

}  // namespace heddle
