#pragma once

#include "actors/scheduler/placement/ledger.hpp"

namespace heddle::scheduler {

// One round of preemption in one partition. For each container that a queue is due, it finds a node
// that evictions would clear, condemns just those containers, and holds the space. Where no node
// can be cleared, nothing is evicted. Returns the newly condemned.
std::vector<Allocation*> planPreemption(Partition& partition, Ledger& ledger,
                                        wire::Policy::Reader policy, Millis now);

}  // namespace heddle::scheduler
