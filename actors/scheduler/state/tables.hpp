#pragma once

#include "actors/scheduler/state/allocation.hpp"
#include "actors/scheduler/state/app.hpp"
#include "actors/scheduler/state/queue.hpp"
#include "actors/scheduler/state/user_cap.hpp"

// All of the scheduler's tables. The nodes of one label form a Partition, which is shared out down
// a tree: a QueueShare for each queue, a UserShare for each user of a leaf, an AppShare for each of
// their applications, and last the Asks. An ask becomes Allocations, perhaps by way of a Hold.
namespace heddle::scheduler {

inline QueueShare& leafOf(const Ask& ask) {
  return *ask.owner->user->leaf;
}

inline QueueShare& leafOf(const Allocation& allocation) {
  return *allocation.owner->user->leaf;
}

inline Hold* reservationOf(const Ask& ask) {
  return ask.holds.empty() || ask.holds.front()->isClaim() ? nullptr : ask.holds.front();
}

inline bool hasClaims(const Ask& ask) {
  return !ask.holds.empty() && ask.holds.front()->isClaim();
}

// Whether a round of preemption has begun since it began to wait.
inline bool hasSeenARound(const Ask& ask) {
  return ask.roundsBefore != ask.owner->partition->rounds;
}

// The kind of reservation that the ask would get now.
inline HoldKind reservationKindFor(const Ask& ask) {
  return ask.relax ? HoldKind::kReservation : HoldKind::kPinnedReservation;
}

}  // namespace heddle::scheduler
