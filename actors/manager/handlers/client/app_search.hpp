#pragma once

#include "actors/manager/state/cluster.hpp"

namespace heddle::manager {

// One page of the applications that match, in the order asked for.
void findApps(const Cluster& cluster, wire::FindApps::Reader query, wire::FoundApps::Builder out);

}  // namespace heddle::manager
