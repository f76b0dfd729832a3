#include "runtime/replay/pacer.hpp"

#include "actors/scheduler/deadlines.hpp"

namespace heddle::replay {

using scheduler::kNever;
using scheduler::Millis;

Millis Pacer::firstTickFrom(Millis time) const {
  constexpr Millis kStep = 1000;
  return time == kNever ? kNever : (std::max(time, lastTick_ + 1) + kStep - 1) / kStep * kStep;
}

void Pacer::noteChangeOf(const scheduler::App& app, const scheduler::AskKey& key) {
  if (const auto found = app.asks.find(key); found != app.asks.end()) {
    if (const auto& ask = found->second; !ask->hosts.empty() || !ask->racks.empty()) {
      choosy_[ask.get()] = ask;
    }
  }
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
Millis Pacer::nextDeadline() {
  Millis first = kNever;
  const auto consider = [&](Millis time) {
    first = time > lastChange_ ? std::min(first, time) : first;
  };
  if (const auto& killDeadlines = engine_.ledger().killDeadlines(); !killDeadlines.empty()) {
    consider(killDeadlines.begin()->first);
  }
  for (const scheduler::Partition& partition : engine_.partitions()) {
    consider(nextDeadlineIn(partition, lastChange_));
    for (const scheduler::PausedSearch& search : partition.pausedSearches) {
      consider(search.failedAt < lastEvent_ ? search.retryAt : kNever);
    }
  }
  consider(engine_.calendar().table().reviewAt);
  absl::erase_if(choosy_, [&](const auto& entry) {
    const auto ask = entry.second.lock();
    if (!ask || ask->count == 0) {
      return true;
    }
    const auto waits = localityWaitsOf(*ask, engine_.policy().settings());
    if (ask->slot) {
      consider(waits.racksFrom);
      consider(waits.anywhereFrom);
    }
    return waits.anywhereFrom <= lastChange_;
  });
  return first;
}

}  // namespace heddle::replay
