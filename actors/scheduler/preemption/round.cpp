#include "actors/scheduler/preemption/round.hpp"

#include <absl/container/node_hash_map.h>

#include "actors/scheduler/placement/node_search.hpp"
#include "actors/scheduler/preemption/stability.hpp"
#include "actors/scheduler/preemption/victims.hpp"
#include "actors/scheduler/queues/limits.hpp"
#include "actors/scheduler/queues/ranking.hpp"

namespace heddle::scheduler {
namespace {

using Reach = VictimFinder::Reach;

int64_t claimedBy(const Ask& ask) {
  int64_t count = 0;
  for (const Hold* hold : ask.holds) {
    count += hold->preempts ? hold->count : 0;
  }
  return count;
}

// How far a queue will be over its maximum, in what `need` uses, once its victims have gone and its
// preemptors and `more` of `need` have come.
Vector excessOf(const Share& level, const Vector& need, int64_t more) {
  Vector excess = level.used.without(level.reserved)
                      .without(level.leaving)
                      .plus(level.claimed)
                      .plus(need, more)
                      .without(level.max);
  for (size_t axis = 0; axis < excess.width(); ++axis) {
    excess.set(axis, level.capped && need[axis] > 0 ? excess[axis] : 0);
  }
  return excess;
}

bool willFitUnderMaximums(const Ask& ask) {
  const Share* level = &leafOf(ask);
  while (level != nullptr && excessOf(*level, ask.request->need, 0).isZero()) {
    level = level->parent;
  }
  return level == nullptr;
}

class Round {
public:
  Round(Partition& partition, Ledger& ledger, wire::Policy::Reader policy, Millis now)
      : partition_(partition),
        ledger_(ledger),
        policy_(policy),
        settings_(policy.getPreemption()),
        now_(now) {}

  std::vector<Allocation*> run() {
    survey(*partition_.root);
    if (waiting_.empty()) {
      return {};
    }
    reviewDemand(partition_, waiting_, ledger_, now_);
    if (partition_.measure(partition_.root->used) <
        settings_.getMinUtilisation() * partition_.measure(partition_.total)) {
      for (Ask* ask : waiting_) {
        ask->unhelped = Unhelped::kLowUtilisation;
      }
      return {};
    }
    standings_ = idealShares(partition_, demand_, settings_);
    reviewClaims();
    for (Ask* ask : waiting_) {
      serve(*ask);
    }
    std::erase_if(condemned_, [](const Allocation* victim) { return victim->killAt == kNever; });
    std::ranges::sort(condemned_, {}, &Allocation::id);
    condemned_.erase(std::ranges::unique(condemned_).begin(), condemned_.end());
    return condemned_;
  }

private:
  void survey(Share& share) {
    for (const Queue* child : share.queue->children) {
      if (child->apps > 0) {
        survey(*child->shares[partition_.number]);
      }
    }
    if (share.queue->children.empty()) {
      leaves_.push_back(&share);
    }
    if (share.waitingUsers > 0) {
      share.starvedSince = std::min(share.starvedSince, now_);
      share.users.forEach([&](const UserShare& user) {
        if (user.waitingAsks > 0) {
          demand_[&share].add(withinUserLimit(user, listAsks(user)));
        }
      });
    }
  }

  // Returns their sum.
  Vector listAsks(const UserShare& user) {
    Vector sum;
    user.apps.forEach([&](const AppShare& app) {
      app.asks.forEach([&](Ask& ask) {
        waiting_.push_back(&ask);
        sum.add(ask.request->need, std::min<int64_t>(ask.count, limits::kTasks));
      });
    });
    return sum;
  }

  [[nodiscard]] Vector holdingOf(const Share& leaf) {
    return standings_.at(&leaf).used.plus(claimed_[&leaf]);
  }

  // How much of a resource this queue may take back from others by now.
  [[nodiscard]] int64_t dueTo(const Share& leaf, size_t axis) const {
    const auto hasWaited = [&](int64_t wait) {
      return wait >= 0 && now_ - leaf.starvedSince >= wait;
    };
    const int64_t ideal = standings_.at(&leaf).ideal[axis];
    const auto share = static_cast<int64_t>(
        static_cast<double>(standings_.at(&leaf).guarantee[axis]) * leaf.rules.getReclaimUpTo());
    return std::max(hasWaited(leaf.rules.getReclaimAfterMs())
                        ? (leaf.rules.getReclaimUpTo() < 1 ? std::min(ideal, share) : ideal)
                        : 0,
                    hasWaited(leaf.rules.getReclaimMinShareAfterMs())
                        ? std::min(ideal, leaf.minShare[axis])
                        : 0);
  }

  [[nodiscard]] Unhelped whyNotDue(const Ask& ask, const Vector& holding) const {
    const Standing& standing = standings_.at(&leafOf(ask));
    const Vector more = Vector().plus(ask.request->need, ask.batch());
    const auto passes = [&](const Vector& share) {
      return partition_.measure(holding.plus(more).without(share).cappedAt(more)) > 0;
    };
    if (!passes(standing.ideal)) {
      return Unhelped::kNotReclaimed;
    }
    if (passes(standing.guarantee)) {
      return Unhelped::kNotDue;
    }
    // Its ideal share is cut by its users' limits, or by what others may keep.
    return isOverUserLimit(*ask.owner->user, more) ? Unhelped::kUserLimit : Unhelped::kNoVictims;
  }

  // If it has none, the ask is told why.
  [[nodiscard]] std::optional<Reach> entitlementOf(Ask& ask) {
    const Share& leaf = leafOf(ask);
    const Vector& need = ask.request->need;
    const Vector holding = holdingOf(leaf);
    bool whole = true;
    bool any = true;
    for (size_t axis = 0; axis < need.width(); ++axis) {
      if (need[axis] > 0 && partition_.worth[axis] > 0) {
        whole = whole && holding[axis] + (need[axis] * ask.batch()) <= dueTo(leaf, axis);
        any = any && (dueTo(leaf, axis) > 0 || axis > kMemoryAxis);
      }
    }
    const bool starter = any && holding.isZero() && !ask.request->gang;
    if (!whole && !starter) {
      ask.unhelped = whyNotDue(ask, holding);
      return std::nullopt;
    }
    const Hold* own = reservationOf(ask);
    if (isOverUserLimit(*ask.owner->user,
                        claimed_[&leaf].plus(need, own == nullptr ? 0 : -own->count))) {
      ask.unhelped = Unhelped::kUserLimit;
      return std::nullopt;
    }
    return whole ? Reach::kOverIdeal : Reach::kForStarter;
  }

  [[nodiscard]] bool awaitsNearerNode(const Ask& ask) const {
    const Patience patience = patienceOf(ask, policy_);
    return !ask.request->gang && (ask.relax ? now_ < patience.anywhereFrom
                                            : !ask.racks.empty() && now_ < patience.racksFrom);
  }

  // A claim lapses if its queue has had its due in some other way meanwhile.
  void reviewClaims() {
    std::vector<Hold*> lapsed;
    for (Hold& hold : partition_.claims) {
      const Share& leaf = leafOf(*hold.ask);
      const bool hasGained = !standings_.at(&leaf).used.fitsIn(hold.queueUse);
      if ((!hasGained || entitlementOf(*hold.ask)) && willFitUnderMaximums(*hold.ask)) {
        claimed_[&leaf].add(hold.ask->request->need, hold.count);
      } else {
        lapsed.push_back(&hold);
      }
    }
    for (Hold* hold : lapsed) {
      ledger_.drop(*hold);
    }
    ledger_.reconcileVictims();
    std::erase_if(waiting_, [&](Ask* ask) {
      return now_ < ask->thwartedAt + ask->rest || !entitlementOf(*ask) || awaitsNearerNode(*ask);
    });
    const auto turnOf = [](const Ask* ask) {
      return std::tuple(rankOf(leafOf(*ask)), rankOf(*ask->owner), ask->request->key);
    };
    std::ranges::sort(waiting_, std::less(), turnOf);
  }

  void serve(Ask& ask) {
    std::map<Reach, VictimFinder::Search> searches;
    for (int64_t claimed = claimedBy(ask); claimed < ask.count; claimed += ask.batch()) {
      const auto reach = entitlementOf(ask);
      if (!reach) {
        return;
      }
      if (!claim(ask, *reach, searches)) {
        rest(ask, searches);
        return;
      }
      ask.rest = 0;
      ask.unhelped = Unhelped::kUnknown;
    }
  }

  // A long search that keeps finding nothing is made less and less often. A short one loses no
  // round.
  void rest(Ask& ask, const std::map<Reach, VictimFinder::Search>& searches) const {
    constexpr Millis kFirstRest = 250;
    constexpr Millis kLongestRest = 60'000;
    constexpr Millis kRestPerNode = 20;
    Millis worth = 0;
    ask.unhelped = Unhelped::kNoVictims;
    for (const auto& [reach, search] : searches) {
      worth += kRestPerNode * std::ssize(search.gathered);
      ask.unhelped = search.leftAny ? Unhelped::kLeftToRun : ask.unhelped;
    }
    ask.thwartedAt = now_;
    ask.rest = std::min({std::max(kFirstRest, 2 * ask.rest), worth, kLongestRest});
  }

  // For one container or a whole gang. If any part cannot be had, none of it is taken.
  bool claim(Ask& ask, Reach reach, std::map<Reach, VictimFinder::Search>& searches) {
    if (!finder_) {
      finder_.emplace(partition_, standings_, leaves_, settings_, now_);
    }
    Hold& hold = Ledger::beginHold(ask, true);
    hold.queueUse = standings_.at(&leafOf(ask)).used;
    hold.queueDue = standings_.at(&leafOf(ask)).ideal;
    hold.forStarter = reach == Reach::kForStarter;
    const Millis steadySince = regainingSince(ask, holdingOf(leafOf(ask)));
    const auto searchBy = [&](Reach how) -> auto& {
      auto& search = searches.try_emplace(how, VictimFinder::Search{ask, how}).first->second;
      search.steadySince = steadySince;
      return search;
    };
    bool possible = true;
    while (possible && hold.count < ask.batch()) {
      possible = addSeat(hold, searchBy(reach)) ||
                 (reach == Reach::kOverIdeal && settings_.getDefragment() &&
                  addSeat(hold, searchBy(Reach::kOverGuarantee)));
    }
    if (!possible || !makeRoomUnderMaximums(hold, searchBy(reach))) {
      ledger_.abandon(hold);
      ledger_.reconcileVictims();
      return false;
    }
    ledger_.confirm(hold);
    dropReservationsInTheWay(hold);
    claimed_[&leafOf(ask)].add(ask.request->need, hold.count);
    notePeak(leafOf(ask), holdingOf(leafOf(ask)));
    return true;
  }

  bool addSeat(Hold& hold, VictimFinder::Search& search) {
    const auto clearing = clear(*hold.ask, search);
    for (Allocation* victim : clearing.victims) {
      condemn(*victim);
    }
    if (clearing.node != nullptr) {
      Ledger::addSeats(hold, *clearing.node, 1);
    }
    return clearing.node != nullptr;
  }

  // A sibling may have borrowed all that a shared parent is allowed, while nodes stand idle.
  bool makeRoomUnderMaximums(Hold& hold, const VictimFinder::Search& search) {
    for (const Share* level = &leafOf(*hold.ask); level != nullptr; level = level->parent) {
      for (Vector excess;
           !(excess = excessOf(*level, hold.ask->request->need, hold.count)).isZero();) {
        Allocation* victim = finder_->findUnder(*level, excess, search);
        if (victim == nullptr) {
          return false;
        }
        condemn(*victim);
        victim->forLimit = true;
        hold.limitVictims.push_back(victim->id);
      }
    }
    return true;
  }

  void condemn(Allocation& victim) {
    ledger_.condemn(*condemned_.emplace_back(&victim),
                    now_ + static_cast<Millis>(settings_.getGraceMs()));
  }

  // The cheapest first: free space, then space that is only reserved, then evictions.
  VictimFinder::Clearing clear(const Ask& ask, VictimFinder::Search& search) {
    if (const auto free = findNodes(ask, 1, ledger_); !free.empty()) {
      return {free.front()};
    }
    VictimFinder::Clearing onOwn;
    for (const Hold& reservation : partition_.reservations) {
      for (const auto& seats : reservation.seats) {
        if (ask.request->need.fitsIn(Ledger::prospect(*seats.node)) &&
            finder_->mayUse(*seats.node, ask)) {
          return {seats.node};
        }
        if (reservation.ask == &ask && onOwn.node == nullptr &&
            search.reach == Reach::kOverGuarantee) {
          onOwn = finder_->findOn(*seats.node, search);
        }
      }
    }
    return onOwn.node != nullptr ? onOwn : finder_->find(search);
  }

  // Its own, those on its nodes, and those that would keep it from fitting under a maximum.
  void dropReservationsInTheWay(const Hold& claim) {
    std::vector<Hold*> inTheWay;
    for (Hold& reservation : partition_.reservations) {
      bool blocks = reservation.ask == claim.ask ||
                    std::ranges::any_of(reservation.seats, [&](const auto& seats) {
                      return seats.node->holds.size() > 1;
                    });
      for (const Share* level = &leafOf(*claim.ask); level != nullptr; level = level->parent) {
        blocks |= level->capped && isWithin(&leafOf(*reservation.ask), level) &&
                  !level->used.without(level->leaving).plus(level->claimed).fitsIn(level->max);
      }
      if (blocks) {
        inTheWay.push_back(&reservation);
      }
    }
    for (Hold* reservation : inTheWay) {
      ledger_.drop(*reservation);
    }
  }

  Partition& partition_;
  Ledger& ledger_;
  wire::Policy::Reader policy_;
  wire::Preemption::Reader settings_;
  Millis now_;
  std::vector<Ask*> waiting_;
  std::vector<const Share*> leaves_;  // That have applications.
  Demand demand_;
  absl::node_hash_map<const Share*, Vector> claimed_;
  Standings standings_;
  std::optional<VictimFinder> finder_;
  std::vector<Allocation*> condemned_;
};

}  // namespace

std::vector<Allocation*> planPreemption(Partition& partition, Ledger& ledger,
                                        wire::Policy::Reader policy, Millis now) {
  return Round(partition, ledger, policy, now).run();
}

}  // namespace heddle::scheduler
