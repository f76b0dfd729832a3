#pragma once

#include "actors/scheduler/placement/ledger.hpp"

namespace heddle::scheduler {

// Runs one round of preemption in one partition. For each container that a queue is due, it finds a
// node that evictions would clear, marks just those containers as victims, and claims the space. If
// no node can be cleared, nothing is evicted. Returns the victims that must now be warned.
std::vector<Allocation*> runPreemptionRound(Partition& partition, Ledger& ledger,
                                            wire::Policy::Reader policy, Millis now);

}  // namespace heddle::scheduler
