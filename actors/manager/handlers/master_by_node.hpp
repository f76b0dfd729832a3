#pragma once

#include <string_view>

#include "actors/manager/lifecycle/lifecycles.hpp"

namespace heddle::manager {

// Answers a `forMaster`, with which a node passes on the request of a master that talks to nodes
// and not to the manager, as YARN's do.
void serveMasterByNode(Cluster& cluster, Lifecycles& lifecycles, Address from,
                       std::string_view node, Received message);

}  // namespace heddle::manager
