// The part of the Engine that does what depends on time.
#include <algorithm>

#include "actors/scheduler/deadlines.hpp"
#include "actors/scheduler/engine.hpp"
#include "actors/scheduler/placement/loans/round_robin.hpp"
#include "actors/scheduler/placement/moving.hpp"
#include "actors/scheduler/preemption/between_users.hpp"
#include "actors/scheduler/preemption/recall.hpp"
#include "actors/scheduler/preemption/round.hpp"

namespace heddle::scheduler {

void Engine::tick(Round round) {
  const auto interval = static_cast<Millis>(policy().settings().getPreemption().getIntervalMs());
  const bool roundIsDue = round == Round::kNow || now_ - lastRound_ >= interval;
  if (round == Round::kWhenDue && isSettled()) {
    lastRound_ = roundIsDue ? now_ : lastRound_;
    moveStuckReservations();
    schedule();
  } else {
    tickInFull(roundIsDue);
  }
  killOverdue();
}

void Engine::tickInFull(bool roundIsDue) {
  const uint64_t before = changes();
  caps_.retryReserving();
  activation_.markForRecheck();
  schedule();
  if (!listener_.acceptsPlacements() && !listener_.isOnlyBusy()) {
    return;  // Room that was made now might stand empty for long.
  }
  const bool omitsNothing = roundIsDue && now_ >= nextRecall_ && placer_.isRested(partitions_);
  calendar_.dropBarredHolds();
  placer_.useHeldSpace(partitions_);
  if (roundIsDue) {
    preempt();
  }
  moveStuckReservations();
  schedule();
  // Last, so that work borrows only if its own nodes have nothing for it.
  if (listener_.acceptsPlacements() && placer_.lendIdleNodes(partitions_)) {
    schedule();
  }
  announceSpared();
  if (omitsNothing && changes() == before && listener_.acceptsPlacements()) {
    settledAt_ = before;
    settledUntil_ = kNever;
    for (const Partition& partition : partitions_) {
      settledUntil_ = std::min(settledUntil_, settledUntil(partition, policy().settings(), now_));
    }
  }
}

void Engine::moveStuckReservations() {
  for (Partition& partition : partitions_) {
    moveStuckReservation(partition, ledger_, policy().settings(), now_);
  }
}

uint64_t Engine::changes() const {
  uint64_t sum = changes_;
  for (const Partition& partition : partitions_) {
    sum += partition.nodeChanges + partition.askChanges;
  }
  return sum;
}

bool Engine::isSettled() const {
  return now_ < settledUntil_ && changes() == settledAt_ && calendar_.table().entries.empty() &&
         !calendar_.isReviewDue();
}

uint64_t Engine::steps() const {
  uint64_t sum = activation_.steps();
  for (const Partition& partition : partitions_) {
    sum += partition.steps;
  }
  return sum;
}

bool Engine::needsTicks() const {
  return activation_.anyWaiting() ||
         std::ranges::any_of(partitions_,
                             [](const Partition& partition) { return partition.waitingAsks > 0; });
}

void Engine::preempt() {
  const auto settings = policy().settings().getPreemption();
  lastRound_ = now_;
  if (!settings.getEnabled()) {
    return;
  }
  const RoundContext context{ledger_, policy().settings(), now_, !listener_.acceptsPlacements()};
  if (now_ >= nextRecall_) {
    recall(context);
  }
  for (Partition& partition : partitions_) {
    for (const auto runRound : {runPreemptionRound, preemptBetweenUsers}) {
      for (const Allocation* victim : runRound(partition, context)) {
        listener_.onWarned(*victim, victim->killAt - now_, ledger_.claimantOf(*victim));
      }
    }
  }
}

void Engine::recall(const RoundContext& context) {
  size_t steps = 0;
  for (Partition& partition : partitions_) {
    const Recall round = recallLoans(partition, context);
    for (const Allocation* victim : round.warned) {
      listener_.onWarned(*victim, victim->killAt - now_, ledger_.claimantOf(*victim));
    }
    steps += round.steps;
  }
  nextRecall_ = now_ + pauseAfterPass(steps);
}

void Engine::killOverdue() {
  while (!ledger_.killDeadlines().empty() && ledger_.killDeadlines().begin()->first <= now_) {
    Allocation& victim = *ledger_.find(ledger_.killDeadlines().begin()->second);
    ledger_.markKilled(victim);
    listener_.onPreempted(victim);
  }
}

}  // namespace heddle::scheduler
