#pragma once

#include "apps/demandspike/cluster/masters.hpp"
#include "apps/demandspike/cluster/worker.hpp"

namespace demandspike {

// Runs the same master as a cluster would, with child processes for its containers. True if it was
// interrupted.
bool runLocally(Plan plan, Journal journal);

// The channel that such a child is started with.
std::unique_ptr<MasterChannel> channelThroughStdin();

}  // namespace demandspike
