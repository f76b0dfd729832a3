#pragma once

#include "actors/scheduler/placement/ledger.hpp"
#include "actors/scheduler/preemption/demand.hpp"

// Keeps preemption from recurring while demand is steady. Containers seldom add up to a guarantee
// exactly, so without these rules one queue would pass its guarantee in its turn, at the expense of
// another, which would preempt it, and so on for ever.
namespace heddle::scheduler {

// Begins a round of preemption, given what waits in the partition. Until the next round:
// - a queue whose next container is within its guarantee goes before one whose is not;
// - no ask reserves what could only come out of the guarantees of other queues that wait.
// It also notes whether any queue wants more of its guarantee than it did.
void reviewDemand(Partition& partition, const DemandSurvey& survey, Ledger& ledger, Millis now);

// Raises the leaf's peak to `holding`, which is what it uses and has claimed.
void notePeak(QueueShare& leaf, const Vector& holding);

// If the ask would only regain what its queue gave up while demand was steady, the time since which
// demand has been steady. Otherwise kNever. `holding` is what the queue uses and has claimed.
Millis regainingSince(const Ask& ask, const Vector& holding);

// Whether a container is protected from a queue that is regaining space. One that started under
// steady demand is protected for a minute, or for as long as demand had by then been steady. So
// preemption stops once that exceeds the length of tasks, yet no task is protected for ever.
bool isProtected(Millis startedAt, Millis steadySince, Millis now);
// It is protected exactly if `steadySince` is before this.
Millis protectedIfSteadyBefore(Millis startedAt, Millis now);

}  // namespace heddle::scheduler
