#include "actors/scheduler/preemption/entitlements.hpp"

#include <algorithm>

#include "actors/scheduler/preemption/demand.hpp"
#include "actors/scheduler/queues/cohorts.hpp"
#include "actors/scheduler/queues/limits.hpp"

namespace heddle::scheduler {

bool isLittleUsed(const Partition& partition, wire::Preemption::Reader settings) {
  return partition.dominantShare(partition.root->used.without(partition.root->reserved)) <
         settings.getMinUtilisation() * partition.dominantShare(partition.total);
}

Entitlements::Entitlements(const Partition& partition, const Demand& demand,
                           wire::Preemption::Reader settings, Millis now)
    : partition_(partition), now_(now), totals_(idealShares(partition, demand, settings)) {}

Entitlements::Account& Entitlements::accountOf(const QueueShare& leaf) {
  const auto [entry, isNew] = accounts_.try_emplace(&leaf);
  if (isNew) {
    entry->second.holding = totals_.at(&leaf).used;
    for (size_t axis = 0; axis < partition_.total.width(); ++axis) {
      entry->second.due.set(axis, dueTo(leaf, axis));
    }
  }
  return entry->second;
}

void Entitlements::noteClaim(const Hold& claim) {
  if (!claim.betweenUsers) {
    Account& account = accountOf(leafOf(*claim.ask));
    account.claimed.add(claim.ask->request->need, claim.count);
    account.holding.add(claim.ask->request->need, claim.count);
  }
}

int64_t Entitlements::dueTo(const QueueShare& leaf, size_t axis) const {
  const auto hasWaited = [&](int64_t wait) {
    return wait >= 0 && now_ - leaf.waitingSince >= wait;
  };
  const int64_t ideal = totals_.at(&leaf).ideal[axis];
  const auto share = static_cast<int64_t>(static_cast<double>(totals_.at(&leaf).guarantee[axis]) *
                                          leaf.rules.getReclaimUpTo());
  return std::max(
      hasWaited(leaf.rules.getReclaimAfterMs())
          ? (leaf.rules.getReclaimUpTo() < 1 ? std::min(ideal, share) : ideal)
          : 0,
      hasWaited(leaf.rules.getReclaimMinShareAfterMs()) ? std::min(ideal, leaf.minShare[axis]) : 0);
}

bool Entitlements::isAllDue(const Account& account, const Vector& amount) const {
  for (size_t axis = 0; axis < amount.width(); ++axis) {
    if (amount[axis] > 0 && partition_.mibPerUnit[axis] > 0 &&
        account.holding[axis] + amount[axis] > account.due[axis]) {
      return false;
    }
  }
  return true;
}

bool Entitlements::mayBeDue(const QueueShare& leaf, const Vector& amount) {
  const Account& account = accountOf(leaf);
  return account.holding.isZero() || isAllDue(account, amount);
}

NoPreemption Entitlements::whyNotDue(const Ask& ask, const Vector& holding) const {
  const QueueTotals& totals = totals_.at(&leafOf(ask));
  const Vector more = Vector().plus(ask.request->need, ask.containersAtOnce());
  const auto passes = [&](const Vector& share) {
    return partition_.dominantShare(holding.plus(more).without(share).cappedAt(more)) > 0;
  };
  if (!passes(totals.ideal)) {
    return NoPreemption::kNotReclaimed;
  }
  if (passes(totals.guarantee)) {
    return NoPreemption::kNotDue;
  }
  // Its ideal share is cut by its users' limits, or by what others may keep.
  return isOverUserLimit(*ask.owner->user, more) ? NoPreemption::kUserLimit
                                                 : NoPreemption::kNoVictims;
}

Entitlements::Verdict Entitlements::verdictOn(const Ask& ask) {
  const Account& account = accountOf(leafOf(ask));
  const Vector& need = ask.request->need;
  const bool allIsDue = isAllDue(account, Vector().plus(need, ask.containersAtOnce()));
  const auto isSomeDue = [&](size_t axis) {
    return need[axis] == 0 || partition_.mibPerUnit[axis] == 0 || account.due[axis] > 0;
  };
  const bool isFirstContainer = account.holding.isZero() && !ask.request->gang &&
                                isSomeDue(kCoresAxis) && isSomeDue(kMemoryAxis);
  if (!allIsDue && !isFirstContainer) {
    return {std::nullopt, whyNotDue(ask, account.holding)};
  }
  const Hold* own = reservationOf(ask);
  if (isOverUserLimit(*ask.owner->user,
                      account.claimed.plus(need, own == nullptr ? 0 : -own->count))) {
    return {std::nullopt, NoPreemption::kUserLimit};
  }
  return {allIsDue ? VictimFinder::Scope::kOverIdeal : VictimFinder::Scope::kForEmptyQueue};
}

NoPreemption whyNoPreemption(const Ask& ask, wire::Preemption::Reader settings, Millis now) {
  Partition& partition = *ask.owner->partition;
  if (!hasSeenARound(ask)) {
    return NoPreemption::kUnknown;
  }
  if (isLittleUsed(partition, settings)) {
    return NoPreemption::kLowUtilisation;
  }
  Entitlements entitlements(partition, surveyDemand(partition).demand, settings, now);
  for (const Hold& claim : partition.claims) {
    entitlements.noteClaim(claim);
  }
  if (const auto verdict = entitlements.verdictOn(ask); !verdict.scope) {
    return verdict.whyNot;
  }
  return isPlain(ask) || ask.whyNoVictims == NoPreemption::kUnknown
             ? ask.filing.cohort->whyNoVictims
             : ask.whyNoVictims;
}

}  // namespace heddle::scheduler
