#pragma once

#include "actors/scheduler/placement/ledger.hpp"

// Keeps preemption from recurring while demand is steady. Containers seldom add up to a guarantee
// exactly, so without these rules one queue would pass its guarantee in its turn, at the expense of
// another, which would preempt it, and so on for ever.
namespace heddle::scheduler {

// Begins a round of preemption, given every ask that waits in the partition. Until the next round:
// - a queue whose next container is within its guarantee goes before one whose is not;
// - no ask reserves what could only come out of the guarantees of other queues that wait.
// It also notes whether any queue wants more of its guarantee than it did.
void reviewDemand(Partition& partition, std::span<Ask* const> waiting, Ledger& ledger, Millis now);

// The queue has, or has claimed, this much.
void notePeak(Share& leaf, const Vector& holding);

// If the ask would only regain what its queue has let go while demand was steady, since when it has
// been steady. Otherwise kNever. `holding` is what the queue has, and has claimed.
Millis regainingSince(const Ask& ask, const Vector& holding);

// A container that started in its turn under steady demand is not preempted for a queue that is
// regaining: for a minute, or for as long as demand had by then been steady. So once that is longer
// than tasks last, none is preempted, and yet none can keep a queue from its guarantee for ever.
bool isLeftToRun(const Allocation& allocation, Millis steadySince, Millis now);

}  // namespace heddle::scheduler
