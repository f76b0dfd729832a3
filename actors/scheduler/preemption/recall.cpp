#include "actors/scheduler/preemption/recall.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "actors/scheduler/placement/calendar/entry_rules.hpp"
#include "actors/scheduler/placement/loans/loans.hpp"
#include "actors/scheduler/placement/loans/round_robin.hpp"
#include "actors/scheduler/placement/node_search.hpp"
#include "actors/scheduler/preemption/room.hpp"
#include "actors/scheduler/queues/caps.hpp"
#include "actors/scheduler/queues/cohorts.hpp"
#include "actors/scheduler/queues/limits.hpp"

namespace heddle::scheduler {
namespace {

class RecallRound {
public:
  RecallRound(Partition& partition, const RoundContext& context)
      : partition_(partition),
        ledger_(context.ledger),
        policy_(context.policy),
        now_(context.now),
        busy_(context.busy) {}

  Recall run() {
    for (const auto& [number, node] : ledger_.lenders()) {
      if (node->partition == &partition_ && node->schedulable) {
        lenders_.push_back(node);
      }
    }
    if (lenders_.empty()) {
      return {};
    }
    RoundRobin::Held held;
    for (const Hold& hold : partition_.claims) {
      noteClaim(hold);
      held[hold.ask->owner].add(hold.ask->request->need, hold.count);
    }
    fileAsks(partition_);
    addUse(*partition_.root, held);
    const auto serve = [this](Ask& ask) { return claimFor(ask); };
    const size_t turns =
        RoundRobin{partition_, std::move(held), serve, policy_, now_}.run(partition_);
    // Some have been reprieved since they were marked, and some were marked twice.
    std::ranges::sort(marked_, {}, &Allocation::id);
    std::erase_if(marked_, [](Allocation* victim) { return !Ledger::markWarned(*victim); });
    return {marked_, turns + nodesTried_};
  }

private:
  static constexpr size_t kMostNodesTried = 1'000'000;  // Bounds one round, whatever waits.

  // What the applications use, in the leaves in which something waits.
  static void addUse(const QueueShare& share, RoundRobin::Held& held) {
    for (const QueueShare* child : childrenOf(share)) {
      addUse(*child, held);
    }
    if (share.waitingUsers > 0) {
      share.users.forEach([&](const UserShare& user) {
        for (const AppShare* app : user.backlog.appsInUse) {
          held[app].add(app->used);
        }
      });
    }
  }

  void noteClaim(const Hold& hold) {
    claimedByUser_[hold.ask->owner->user].add(hold.ask->request->need, hold.count);
  }

  // Whether one more claim would be within its limits, once all earlier claims are placed.
  bool mayClaim(const Ask& ask) {
    const Vector& need = ask.request->need;
    const Hold* own = reservationOf(ask);
    const int64_t reserved = own == nullptr ? 0 : own->count;
    for (const QueueShare* level = &leafOf(ask); level != nullptr; level = level->parent) {
      if (level->capped && !need.fitsBeside(level->used.plus(level->claimed).plus(need, -reserved),
                                            ask.containersAtOnce(), level->max)) {
        return false;
      }
    }
    const UserShare& user = *ask.owner->user;
    return !claimPassesCap(ask) &&
           !isOverUserLimit(user, claimedByUser_[&user].plus(need, -reserved));
  }

  bool claimFor(Ask& ask) {
    const int64_t claimed = hasClaims(ask) ? std::ssize(ask.holds) * ask.containersAtOnce() : 0;
    if (claimed >= ask.count || awaitsNearerNode(ask, policy_, now_) || !mayClaim(ask) ||
        (busy_ && lacksOnlyItsTurn(ask, ledger_))) {
      return false;
    }
    Hold* reservation = reservationOf(ask);
    Hold* claim = nullptr;
    {
      const IgnoredHolds ignored({&reservation, reservation == nullptr ? size_t{0} : size_t{1}});
      claim = reservation == nullptr ? nullptr : claimReserved(*reservation);
      claim = claim == nullptr ? claimAnywhere(ask) : claim;
    }
    if (claim == nullptr) {
      ledger_.reconcileVictims();
      return false;
    }
    markedForClaim_.clear();
    claim->recallsLoans = true;
    ledger_.confirm(*claim);
    if (reservation != nullptr) {
      ledger_.drop(*reservation);
    }
    noteClaim(*claim);
    return true;
  }

  // The nodes that it has reserved are known to suit it, and its group, all together.
  Hold* claimReserved(const Hold& reservation) {
    Hold& claim = Ledger::beginHold(*reservation.ask, HoldKind::kClaim);
    for (const auto& [node, count] : reservation.parts) {
      for (int64_t member = 0; member < count; ++member) {
        if (!tryNode(claim, *node)) {
          return abandon(claim);
        }
      }
    }
    return &claim;
  }

  Hold* claimAnywhere(Ask& ask) {
    const Request& request = *ask.request;
    const bool isSimple = ask.relax && ask.racks.empty() && !request.group && !request.gang &&
                          request.features == 0 && ask.owner->app->avoided.empty() &&
                          reservationOf(ask) == nullptr;
    const auto kind = std::pair(request.size, ask.owner->app->user);
    if (isSimple && unclearable_.contains(kind)) {
      return nullptr;
    }
    Hold& claim = Ledger::beginHold(ask, HoldKind::kClaim);
    // A node that has no more room for this ask will have none later in the round.
    for (size_t& next = nextLender_[&ask]; claim.count < ask.containersAtOnce();) {
      if (const auto free = request.gang ? findNodes(ask, 1, ledger_) : std::vector<Node*>();
          !free.empty() && tryNode(claim, *free.front())) {
        continue;
      }
      while (next < lenders_.size() && !tryNode(claim, *lenders_[next])) {
        ++next;
      }
      if (next == lenders_.size()) {
        if (isSimple) {
          unclearable_.insert(kind);
        }
        return abandon(claim);
      }
    }
    return &claim;
  }

  // The victims that it marked are reprieved at once, so that the next attempt may choose again.
  Hold* abandon(Hold& claim) {
    ledger_.drop(claim);
    for (Allocation* victim : std::exchange(markedForClaim_, {})) {
      ledger_.reprieve(*victim);
    }
    return nullptr;
  }

  // Adds one container on this node to the claim, and marks as few loans as make room for it.
  bool tryNode(Hold& claim, Node& node) {
    const Ask& ask = *claim.ask;
    const auto givesWay = [&](const Hold* hold) { return hold->isClaim() || hold->ask == &ask; };
    if (++nodesTried_ > kMostNodesTried || !std::ranges::all_of(node.holds, givesWay) ||
        !meetsConstraints(ask, node) || !entriesAllow(HoldKind::kClaim, ask, node)) {
      return false;
    }
    const std::vector<Allocation*> loans = loansOn(node);
    Room room(node, *ask.request, loans);
    std::vector<Allocation*> taken;
    for (Allocation* loan : loans) {
      if (!room.shortfallMetBy(*loan).isZero()) {
        room.evict(*taken.emplace_back(loan));
      }
    }
    if (!room.fits()) {
      return false;
    }
    for (size_t index = taken.size(); index-- > 0;) {
      if (!room.spare(*taken[index])) {  // A larger victim may have made this one needless.
        markedForClaim_.push_back(marked_.emplace_back(taken[index]));
        ledger_.markVictim(*taken[index],
                           now_ + static_cast<Millis>(policy_.getPreemption().getGraceMs()),
                           ask.owner->app->id);
      }
    }
    Ledger::addToHold(claim, node, 1);
    return true;
  }

  Partition& partition_;
  Ledger& ledger_;
  wire::Policy::Reader policy_;
  Millis now_;
  bool busy_;
  std::vector<Node*> lenders_;
  absl::flat_hash_map<const Ask*, size_t> nextLender_;
  absl::flat_hash_map<const UserShare*, Vector> claimedByUser_;
  std::set<std::pair<Resources, std::string>> unclearable_;  // By size and user.
  std::vector<Allocation*> marked_;
  std::vector<Allocation*> markedForClaim_;  // For the one that is being made.
  size_t nodesTried_ = 0;
};

}  // namespace

Recall recallLoans(Partition& partition, const RoundContext& context) {
  if (partition.waitingAsks == 0 || context.ledger.lenders().empty()) {
    return {};
  }
  return RecallRound(partition, context).run();
}

}  // namespace heddle::scheduler
