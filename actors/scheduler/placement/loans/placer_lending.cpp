// The part of the Placer that lends idle labelled nodes to work with no label.
#include <deque>

#include "actors/scheduler/placement/loans/loans.hpp"
#include "actors/scheduler/placement/loans/round_robin.hpp"
#include "actors/scheduler/placement/placer.hpp"
#include "actors/scheduler/queues/caps.hpp"

namespace heddle::scheduler {
namespace {

// Goes by sizes alone, so that no ask is visited while the lender is full. Gangs never borrow.
bool hasRoomForAnyBorrower(const Partition& lender, const Partition& unlabelled) {
  int64_t asksWithKnownSizes = 0;
  for (const Partition::SizeInDemand& demand : unlabelled.sizes) {
    if (demand.asks > 0 && lender.pool.space.hasRoomFor(demand.size)) {
      return true;
    }
    asksWithKnownSizes += static_cast<int64_t>(demand.asks);
  }
  return asksWithKnownSizes + unlabelled.waitingGangs < unlabelled.waitingAsks &&
         lender.pool.space.hasRoomFor({0, 1});
}

// Space that is being taken back for it is its own, so only the rest of its count borrows.
bool wantsLoan(const Ask& ask, wire::Policy::Reader policy) {
  return borrowingBarOf(ask, policy) == BorrowingBar::kNone &&
         (!hasClaims(ask) || ask.count > std::ssize(ask.holds)) &&
         !passesCap(ask, reservationOf(ask) == nullptr ? 1 : 0);
}

}  // namespace

bool Placer::lendIdleNodes(std::deque<Partition>& partitions) {
  if (!policy_.hasLentLabels() || now_ < nextLending_) {
    return false;
  }
  Partition& unlabelled = partitions.front();
  const size_t before = ledger_.containers();
  size_t steps = 0;
  for (const Partition& lender : partitions) {
    if (!isLent(lender, policy_) || !hasRoomForAnyBorrower(lender, unlabelled)) {
      continue;
    }
    if (isWantedByOwnWork(lender)) {
      continue;
    }
    Loans loans(lender, ledger_);
    const auto lend = [&](Ask& ask) {
      const bool allowed = listener_.acceptsPlacements() && wantsLoan(ask, policy_) &&
                           loans.maximumPassedBy(ask) == nullptr;
      Node* node = allowed ? loans.findNode(ask, policy_, now_) : nullptr;
      if (node == nullptr) {
        return false;
      }
      if (Hold* reservation = reservationOf(ask)) {
        ledger_.drop(*reservation);
      }
      loans.add(*ask.owner->app, ask.request->need);
      place(ask, {&node, 1});
      return true;
    };
    RoundRobin::Held held;
    for (const auto& [app, amount] : loans.byApp()) {
      for (const auto& share : app->shares) {
        if (share->partition == &unlabelled) {
          held[share.get()] = amount;
        }
      }
    }
    steps += RoundRobin{lender, std::move(held), lend, policy_, now_}.run(unlabelled);
    steps += static_cast<size_t>(loans.containers()) / 4;  // Counting one is quicker than a turn.
  }
  nextLending_ = now_ + pauseAfterPass(steps);
  return ledger_.containers() > before;
}

}  // namespace heddle::scheduler
