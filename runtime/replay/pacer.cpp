#include "runtime/replay/pacer.hpp"

#include "actors/scheduler/placement/yielding.hpp"

namespace heddle::replay {

using scheduler::kNever;
using scheduler::Millis;

Millis Pacer::firstTickFrom(Millis time) const {
  constexpr Millis kStep = 1000;
  return time == kNever ? kNever : (std::max(time, lastTick_ + 1) + kStep - 1) / kStep * kStep;
}

void Pacer::noteChange() {
  lastEvent_ = lastChange_ = engine_.now();
  next_ = engine_.needsTicks() ? firstTickFrom(lastChange_) : kNever;
}

// After a change, ticks go on until a whole round of preemption has found nothing to do.
void Pacer::noteTick() {
  lastTick_ = engine_.now();
  const auto interval =
      static_cast<Millis>(engine_.policy().settings().getPreemption().getIntervalMs());
  if (lastTick_ - lastChange_ < interval) {
    next_ = firstTickFrom(lastTick_);
  } else {
    lastChange_ = nextDeadline();
    next_ = firstTickFrom(lastChange_);
  }
}

// The first moment at which a grace period, a wait for a nearer node or a queue's reclaim_after
// ends, at which a reservation's turn may end or an entry of the calendar comes too near for some
// work, or at which victims may be sought among containers that have changed.
Millis Pacer::nextDeadline() const {
  Millis first = kNever;
  const auto consider = [&](Millis time) {
    first = time > lastChange_ ? std::min(first, time) : first;
  };
  if (const auto& killDeadlines = engine_.ledger().killDeadlines(); !killDeadlines.empty()) {
    consider(killDeadlines.begin()->first);
  }
  for (const scheduler::Partition& partition : engine_.partitions()) {
    for (const scheduler::Hold& reservation : partition.reservations) {
      for (const auto& part : reservation.parts) {
        for (const scheduler::Allocation* each : part.node->allocations) {
          consider(recentUntil(*each, reservation) + 1);
        }
      }
    }
  }
  consider(engine_.calendar().table().reviewAt);
  for (const scheduler::App* app : engine_.apps()) {
    for (const auto& [key, ask] : app->asks) {
      if (!ask->slot) {
        continue;
      }
      const auto waits = localityWaitsOf(*ask, engine_.policy().settings());
      consider(waits.racksFrom);
      consider(waits.anywhereFrom);
      consider(ask->searchFailedAt < lastEvent_ ? ask->searchFailedAt + ask->searchBackoff
                                                : kNever);
      if (const scheduler::QueueShare& leaf = leafOf(*ask); leaf.waitingSince != kNever) {
        consider(leaf.waitingSince + leaf.rules.getReclaimAfterMs());
        consider(leaf.waitingSince + leaf.rules.getReclaimMinShareAfterMs());
      }
    }
  }
  return first;
}

}  // namespace heddle::replay
