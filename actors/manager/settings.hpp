#pragma once

#include "actors/model/owned.hpp"
#include "schema/config.capnp.h"

namespace heddle::manager {

struct Settings {
  Owned<wire::Config> config;
  uint64_t configTime = 0;  // When its file was last changed.
  std::string signingKey;
  std::string address;    // Where nodes and containers reach the manager.
  std::string authority;  // The CA certificate that they check it against.
};

}  // namespace heddle::manager
