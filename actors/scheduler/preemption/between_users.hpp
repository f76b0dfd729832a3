#pragma once

#include <vector>

#include "actors/scheduler/preemption/round.hpp"

namespace heddle::scheduler {

// In each leaf that sets preempt_users, claims space for the users who have less than their part of
// what the leaf holds, and in each that sets preempt_by_priority, for work whose precedence is
// above that of some that runs. Returns the containers that are newly warned.
//
// A victim's user must have had more than the claimant will then have. Each preemption therefore
// lowers the larger of the two, and none can undo another.
std::vector<Allocation*> preemptBetweenUsers(Partition& partition, const RoundContext& context);

// The leaves that have either setting, and in which something waits.
std::vector<QueueShare*> contestedLeavesOf(const Partition& partition);

// Why the last such round made no more room for a waiting ask.
NoPreemption whyNoneFromUsers(const Ask& ask);

}  // namespace heddle::scheduler
