#include "actors/scheduler/preemption/round.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "actors/scheduler/placement/node_search.hpp"
#include "actors/scheduler/preemption/claimer.hpp"
#include "actors/scheduler/preemption/demand.hpp"
#include "actors/scheduler/preemption/stability.hpp"
#include "actors/scheduler/queues/ask_walk.hpp"
#include "actors/scheduler/queues/caps.hpp"
#include "actors/scheduler/queues/ranking.hpp"

namespace heddle::scheduler {
namespace {

int64_t claimedBy(const Ask& ask) {
  return hasClaims(ask) ? std::ssize(ask.holds) * ask.containersAtOnce() : 0;
}

bool willFitUnderMaximums(const Ask& ask) {
  const QueueShare* level = &leafOf(ask);
  while (level != nullptr && excessOf(*level, ask.request->need, 0).isZero()) {
    level = level->parent;
  }
  return level == nullptr;
}

class PreemptionRound {
public:
  PreemptionRound(Partition& partition, const RoundContext& context)
      : partition_(partition),
        context_(context),
        ledger_(context.ledger),
        settings_(context.policy.getPreemption()),
        now_(context.now),
        survey_(surveyDemand(partition)) {}

  std::vector<Allocation*> run() {
    for (QueueShare* leaf : survey_.leaves) {
      leaf->waitingSince = leaf->waitingUsers > 0 ? std::min(leaf->waitingSince, now_) : kNever;
    }
    if (survey_.backlogs.empty()) {
      return {};
    }
    reviewDemand(partition_, survey_, ledger_, now_);
    std::vector<QueueShare*> takers = survey_.leaves;
    std::erase_if(takers, [&](const QueueShare* leaf) { return !mayGain(*leaf); });
    if (isLittleUsed(partition_, settings_) || (takers.empty() && partition_.claims.empty())) {
      return {};
    }
    entitlements_.emplace(partition_, survey_.demand, settings_, now_);
    dropLapsedClaims();
    std::erase_if(takers, [&](const QueueShare* leaf) {
      return !entitlements().mayBeDue(*leaf, survey_.backlogs.at(leaf).least.value());
    });
    forEachHolder(partition_, [&](Ask& ask) { holders_[&leafOf(ask)].push_back(&ask); });
    std::ranges::sort(takers, std::less(), [](const QueueShare* leaf) { return rankOf(*leaf); });
    for (QueueShare* leaf : takers) {
      claimFor(*leaf);
    }
    // Some have been reprieved since they were marked, and some were marked twice.
    std::ranges::sort(marked_, {}, &Allocation::id);
    std::erase_if(marked_, [](Allocation* victim) { return !Ledger::markWarned(*victim); });
    return marked_;
  }

private:
  static constexpr AskFilter kNoneOfItsCohort{.askedFrom = kNever};

  Entitlements& entitlements() { return entitlements_.value(); }

  // Where all that is used or reserved is its own, a leaf has nobody to take from.
  [[nodiscard]] bool mayGain(const QueueShare& leaf) const {
    return survey_.backlogs.contains(&leaf) &&
           (!(leaf.used == partition_.root->used) || !ledger_.lenders().empty());
  }

  // A claim lapses if its queue has meanwhile got its due in another way, or would pass a maximum.
  void dropLapsedClaims() {
    std::vector<Hold*> lapsed;
    for (Hold& hold : partition_.claims) {
      const QueueTotals& totals = entitlements().totals().at(&leafOf(*hold.ask));
      const bool hasGained = !totals.used.fitsIn(hold.queueUsedAtClaim);
      if ((hold.betweenUsers || hold.recallsLoans || !hasGained ||
           entitlements().verdictOn(*hold.ask).scope) &&
          willFitUnderMaximums(*hold.ask) && !passesCap(*hold.ask, 0)) {
        entitlements().noteClaim(hold);
      } else {
        lapsed.push_back(&hold);
      }
    }
    for (Hold* hold : lapsed) {
      ledger_.drop(*hold);
    }
    ledger_.reconcileVictims();
  }

  void claimFor(QueueShare& leaf) {
    AskWalk asks(AskWalk::Of::kOneLeaf);
    leaf.users.forEach([&](const UserShare& user) { addCohortsThatAreDue(user, asks); });
    for (Ask* holder : holders_[&leaf]) {
      asks.add(*holder);
    }
    failed_.clear();
    const Vector& least = survey_.backlogs.at(&leaf).least.value();
    while (!asks.empty() && entitlements().mayBeDue(leaf, least)) {
      asks.next(takeTurn(asks.front()));
    }
  }

  void addCohortsThatAreDue(const UserShare& user, AskWalk& asks) {
    for (const auto& [shape, cohorts] : user.backlog.shapes) {
      for (const auto& [atOnce, cohort] : cohorts) {
        ++partition_.steps;
        if (!entitlements().mayBeDue(*user.leaf, Vector().plus(shape.need, atOnce))) {
          break;
        }
        asks.add(cohort);
      }
    }
  }

  // Returns which of the rest of its cohort are still worth a turn.
  AskFilter takeTurn(Ask& ask) {
    if (!entitlements().verdictOn(ask).scope ||
        (ask.holds.empty() && passesCap(ask, ask.containersAtOnce()))) {
      return kNoneOfItsCohort;
    }
    if (const Ask* failed = failureThatCovers(ask)) {
      ask.whyNoVictims = ask.filing.cohort->whyNoVictims = failed->whyNoVictims;
      return {.askedFrom = failed->searchCovers};
    }
    if (now_ < ask.searchFailedAt + ask.searchBackoff) {
      return noteFailureOf(ask);
    }
    return awaitsNearerNode(ask, context_.policy, now_) ? AskFilter() : claimAllFor(ask);
  }

  AskFilter claimAllFor(Ask& ask) {
    Claimer::Searches searches;
    while (claimedBy(ask) < ask.count) {
      const auto scope = entitlements().verdictOn(ask).scope;
      if (!scope || claimPassesCap(ask)) {
        return kNoneOfItsCohort;
      }
      if (context_.busy && lacksOnlyItsTurn(ask, ledger_)) {
        return standsForItsCohort(ask, context_.policy, now_) ? kNoneOfItsCohort : AskFilter();
      }
      if (!claimer_) {
        claimer_.emplace(partition_, context_, entitlements(), survey_.leaves, marked_);
      }
      if (!claimer_->claim(ask, *scope, searches)) {
        backOff(ask, searches, claimer_->seatsFound());
        return noteFailureOf(ask);
      }
      ask.searchBackoff = 0;
      ask.whyNoVictims = ask.filing.cohort->whyNoVictims = NoPreemption::kUnknown;
      failed_.clear();  // Its victims may leave room to spare.
    }
    return {};
  }

  // A search that keeps failing is repeated less and less often, up to a delay in proportion to the
  // nodes that it visited. A short search is therefore repeated in every round.
  void backOff(Ask& ask, const Claimer::Searches& searches, int64_t seatsFound) const {
    constexpr Millis kFirstBackoff = 250;
    constexpr Millis kLongestBackoff = 60'000;
    constexpr Millis kBackoffPerNode = 20;
    Millis searchCost = 0;
    ask.whyNoVictims = NoPreemption::kNoVictims;
    ask.searchCovers = now_ + 1;
    int64_t tooMany = std::min(seatsFound + 1, ask.containersAtOnce());
    for (const auto& [scope, search] : searches) {
      searchCost += kBackoffPerNode * std::ssize(search.candidatesByNode);
      ask.whyNoVictims = search.metProtected() ? NoPreemption::kProtected : ask.whyNoVictims;
      ask.searchCovers = std::min(ask.searchCovers, search.protectedBefore);
      tooMany = search.wasTooLarge ? ask.containersAtOnce() : tooMany;
    }
    ask.searchRulesOut = static_cast<uint32_t>(tooMany);
    ask.searchFailedAt = now_;
    ask.searchBackoff =
        std::min({std::max(kFirstBackoff, 2 * ask.searchBackoff), searchCost, kLongestBackoff});
  }

  AskFilter noteFailureOf(Ask& ask) {
    if (ask.searchBackoff > 0 || ask.whyNoVictims == NoPreemption::kProtected) {
      partition_.pausedSearches.push_back(
          {ask.searchFailedAt, ask.searchFailedAt + ask.searchBackoff});
    }
    if (!isPlain(ask)) {
      return {};
    }
    ask.filing.cohort->whyNoVictims = ask.whyNoVictims;
    failed_[*ask.filing.cohort->shape].push_back(&ask);
    return {.askedFrom = ask.searchCovers};
  }

  // An ask of the same leaf and shape, whose search has failed for both.
  const Ask* failureThatCovers(const Ask& ask) {
    const auto entry = failed_.find(*ask.filing.cohort->shape);
    if (entry == failed_.end() || !ask.holds.empty()) {
      return nullptr;
    }
    const bool regains = regainingSince(ask, entitlements().holdingOf(leafOf(ask))) != kNever;
    const auto found = std::ranges::find_if(entry->second, [&](const Ask* failed) {
      return failed->searchRulesOut <= ask.containersAtOnce() &&
             ask.askedAt < failed->searchCovers &&
             (regains || failed->whyNoVictims != NoPreemption::kProtected) &&
             (partition_.privateNodes == 0 || failed->owner->user == ask.owner->user);
    });
    return found == entry->second.end() ? nullptr : *found;
  }

  Partition& partition_;
  const RoundContext& context_;
  Ledger& ledger_;
  wire::Preemption::Reader settings_;
  Millis now_;
  DemandSurvey survey_;
  std::optional<Entitlements> entitlements_;
  std::optional<Claimer> claimer_;
  absl::flat_hash_map<const QueueShare*, std::vector<Ask*>> holders_;
  std::map<Shape, std::vector<const Ask*>> failed_;  // Plain asks of the present leaf.
  std::vector<Allocation*> marked_;
};

}  // namespace

std::vector<Allocation*> runPreemptionRound(Partition& partition, const RoundContext& context) {
  ++partition.rounds;
  partition.pausedSearches.clear();
  return partition.waitingAsks == 0 ? std::vector<Allocation*>()
                                    : PreemptionRound(partition, context).run();
}

}  // namespace heddle::scheduler
