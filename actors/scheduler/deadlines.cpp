#include "actors/scheduler/deadlines.hpp"

#include <algorithm>

#include "actors/scheduler/placement/node_search.hpp"
#include "actors/scheduler/placement/yielding.hpp"
#include "actors/scheduler/preemption/between_users.hpp"

namespace heddle::scheduler {
namespace {

Millis nextReclaimUnder(const QueueShare& share, Millis after) {
  Millis first = kNever;
  forEachChildWithApps(share, [&](const QueueShare& child) {
    first = std::min(first, nextReclaimUnder(child, after));
  });
  if (share.waitingSince != kNever) {
    for (const int64_t wait :
         {share.rules.getReclaimAfterMs(), share.rules.getReclaimMinShareAfterMs()}) {
      const Millis end = share.waitingSince + wait;
      first = end > after ? std::min(first, end) : first;
    }
  }
  return first;
}

}  // namespace

Millis nextDeadlineIn(const Partition& partition, Millis after) {
  Millis first = nextReclaimUnder(*partition.root, after);
  for (const Hold& reservation : partition.reservations) {
    for (const auto& part : reservation.parts) {
      for (const Allocation* each : part.node->allocations) {
        const Millis end = recentUntil(*each, reservation) + 1;
        first = end > after ? std::min(first, end) : first;
      }
    }
  }
  return first;
}

Millis settledUntil(const Partition& partition, wire::Policy::Reader policy, Millis now) {
  const auto& since = partition.localityWaitSince;
  // Preemption between users weighs past use, which changes all the time.
  if ((since && now < *since + longestLocalityWait(policy)) ||
      (policy.getPreemption().getEnabled() && !contestedLeavesOf(partition).empty())) {
    return now;
  }
  Millis until = nextDeadlineIn(partition, now);
  for (const PausedSearch& search : partition.pausedSearches) {
    until = std::min(until, search.retryAt);
  }
  return until;
}

}  // namespace heddle::scheduler
