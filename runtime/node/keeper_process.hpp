#pragma once

#include "runtime/config/home.hpp"

namespace heddle {

// Runs a node's keeper until SIGTERM, and then stops its containers.
void runKeeper(const NodeFolder& folder);

}  // namespace heddle
