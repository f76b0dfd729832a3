#pragma once

#include <vector>

#include "actors/scheduler/placement/ledger.hpp"
#include "schema/config.capnp.h"

namespace heddle::scheduler {

// What every kind of round of preemption works with.
struct RoundContext {
  Ledger& ledger;
  wire::Policy::Reader policy;
  Millis now;
  bool busy;  // Placements are held up, so some asks may not have tried the free space.
};

// Runs one round of preemption in one partition. For each container that a queue is due, it finds a
// node that evictions would clear, marks just those containers as victims, and claims the space. If
// no node can be cleared, nothing is evicted. Returns the victims that must now be warned.
std::vector<Allocation*> runPreemptionRound(Partition& partition, const RoundContext& context);

}  // namespace heddle::scheduler
