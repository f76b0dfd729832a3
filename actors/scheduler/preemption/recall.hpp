#pragma once

#include "actors/scheduler/preemption/round.hpp"

namespace heddle::scheduler {

struct Recall {
  std::vector<Allocation*> warned{};  // The new victims.
  size_t steps = 0;
};

// Claims space for a partition's waiting asks wherever evicting borrowed containers alone would
// make room. Any ask that is within its limits may do so, whatever its queue is due.
Recall recallLoans(Partition& partition, const RoundContext& context);

}  // namespace heddle::scheduler
