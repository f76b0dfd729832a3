#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "actors/model/resources.hpp"
#include "schema/config.capnp.h"

// The most that one user may hold, over all queues and labels together.
namespace heddle {

struct ResourceCap {
  std::string resource;
  int64_t most = 0;
  std::string setting;  // The key of the configuration that sets it.
};

// One for each resource in which the user is capped.
std::vector<ResourceCap> capsOf(wire::Policy::Reader policy, std::string_view user);

// Throws Error if the user may never hold so much at once.
void requireWithinCaps(wire::Policy::Reader policy, std::string_view user, const Resources& wanted);

}  // namespace heddle
