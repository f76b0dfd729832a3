#pragma once

#include <string>
#include <string_view>

#include "actors/manager/state/cluster.hpp"

namespace heddle::manager {

// The path of the leaf or parent that a user means by its path, or by a last part that only one
// queue has. A queue that is gone counts while the history has applications of it, but after those
// that exist. Throws Error if there is none, or several.
std::string pathOfNamedQueue(const Cluster& cluster, std::string_view name);

}  // namespace heddle::manager
