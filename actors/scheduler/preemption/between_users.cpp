#include "actors/scheduler/preemption/between_users.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "actors/scheduler/placement/node_search.hpp"
#include "actors/scheduler/preemption/entitlements.hpp"
#include "actors/scheduler/preemption/user_victims.hpp"
#include "actors/scheduler/queues/ask_walk.hpp"
#include "actors/scheduler/queues/blocking.hpp"
#include "actors/scheduler/queues/caps.hpp"
#include "actors/scheduler/queues/limits.hpp"

namespace heddle::scheduler {
namespace {

// One round in one leaf.
class RoundBetweenUsers {
public:
  RoundBetweenUsers(QueueShare& leaf, const RoundContext& context, std::vector<Allocation*>& marked)
      : leaf_(leaf),
        partition_(*leaf.partition),
        ledger_(context.ledger),
        context_(context),
        marked_(marked),
        parts_(leaf),
        victims_(leaf, parts_, ledger_, context.policy, context.now, marked) {}

  // Returns how many rows it visited.
  size_t run() {
    forgetReasons();
    dropLapsedClaims();
    claimByPriority();
    if (!leaf_.rules.getPreemptUsers()) {
      return victims_.steps();
    }
    std::vector<Member*> byUse;
    byUse.reserve(parts_.members().size());
    for (Member& member : parts_.members()) {
      byUse.push_back(&member);
    }
    std::ranges::stable_sort(byUse, {},
                             [&](const Member* member) { return parts_.weighed(*member, {}); });
    std::vector<Member*> over;
    std::copy_if(byUse.rbegin(), byUse.rend(), std::back_inserter(over),
                 [&](const Member* member) { return parts_.isOver(*member, {}); });
    victims_.takeFrom(std::move(over));
    // Whoever loses a container in this round takes none in it.
    std::erase_if(byUse, [&](const Member* member) { return !parts_.isUnder(*member, {}); });
    for (Member* member : byUse) {
      claimFor(*member);
    }
    return victims_.steps();
  }

private:
  using Member = UserParts::Member;
  using Search = UserVictims::Search;

  static constexpr size_t kSearchesPerUser = 16;  // That clear no node.

  [[nodiscard]] bool mayTakeByPriority(const Ask& ask) const {
    return leaf_.rules.getPreemptByPriority() &&
           ask.owner->app->precedence > parts_.lowestPrecedence();
  }

  // A claim lapses if its user has meanwhile got their part in another way, and it passes no work.
  void dropLapsedClaims() {
    for (Member& member : parts_.members()) {
      for (const Ask* ask : member.holders) {
        for (size_t index = ask->holds.size(); index-- > 0;) {
          Hold& hold = *ask->holds[index];
          const Vector without = Vector().plus(ask->request->need, -hold.count);
          if (hold.betweenUsers && !mayTakeByPriority(*ask) &&
              !(leaf_.rules.getPreemptUsers() && parts_.isUnder(member, without))) {
            member.claimed.add(without);
            ledger_.drop(hold);
          }
        }
      }
    }
    ledger_.reconcileVictims();
  }

  void forgetReasons() {
    for (const auto& entry : std::exchange(leaf_.reachedBetweenUsers, {})) {
      if (const auto ask = entry.lock()) {
        ask->whyNoneFromUsers.reset();
      }
    }
    for (Member& member : parts_.members()) {
      member.user->whyNoneFromUsers = NoPreemption::kNotDue;
    }
  }

  static void addAsksOf(const Member& member, AskWalk& asks) {
    asks.addAllOf(*member.user);
    for (Ask* holder : member.holders) {
      asks.add(*holder);
    }
  }

  void claimByPriority() {
    if (!leaf_.rules.getPreemptByPriority()) {
      return;
    }
    AskWalk asks(AskWalk::Of::kOneLeaf);
    for (const Member& member : parts_.members()) {
      addAsksOf(member, asks);
    }
    for (size_t failed = 0;
         failed < kSearchesPerUser && !asks.empty() && mayTakeByPriority(asks.front());) {
      failed += takeTurn(asks, true) ? 1 : 0;
    }
  }

  void claimFor(Member& member) {
    AskWalk asks(AskWalk::Of::kOneUser);
    addAsksOf(member, asks);
    for (size_t failed = 0;
         failed < kSearchesPerUser && !asks.empty() && parts_.isUnder(member, {});) {
      failed += takeTurn(asks, false) ? 1 : 0;
    }
    if (parts_.isUnder(member, {})) {
      member.user->whyNoneFromUsers = NoPreemption::kUnknown;
    }
  }

  // Claims what it can for the walk's front, and goes on. True if a search cleared no node.
  bool takeTurn(AskWalk& asks, bool byPriority) {
    Ask& ask = asks.front();
    Search search{ask, parts_.memberOf(*ask.owner->user), byPriority};
    const NoPreemption why = awaitsNearerNode(ask, context_.policy, context_.now)
                                 ? NoPreemption::kUnknown
                                 : claimAll(search);
    ask.whyNoneFromUsers = why;
    addToWaitList(leaf_.reachedBetweenUsers, ask);
    const bool failed = why == NoPreemption::kNoVictims || why == NoPreemption::kProtected;
    // If it has neither a claim nor a failed search, it has met a limit or needs no help.
    if (!failed && standsForItsCohort(ask, context_.policy, context_.now)) {
      asks.skipCohort();
    } else {
      asks.next();
    }
    return failed || search.turn > 0;
  }

  // Returns why it claimed no more.
  NoPreemption claimAll(Search& search) {
    const Ask& ask = search.ask;
    const Member& member = search.claimant;
    while ((hasClaims(ask) ? std::ssize(ask.holds) * ask.containersAtOnce() : 0) < ask.count) {
      if (!search.byPriority && !parts_.isUnder(member, {})) {
        return NoPreemption::kNotDue;
      }
      const Obstacle limit = checkLimits(ask);
      if ((limit && limit.cause != Cause::kQueueMax) || claimPassesCap(ask) ||
          isOverUserLimit(*member.user, member.claimed.plus(member.reserved, -1))) {
        return NoPreemption::kUserLimit;
      }
      if (context_.busy && lacksOnlyItsTurn(ask, ledger_)) {
        break;
      }
      if (!claim(search)) {
        return search.metProtected ? NoPreemption::kProtected : NoPreemption::kNoVictims;
      }
    }
    return NoPreemption::kUnknown;
  }

  // Claims space for one container or a whole gang. If any part cannot be had, nothing is claimed.
  bool claim(Search& search) {
    Ask& ask = search.ask;
    const size_t markedBefore = marked_.size();
    Hold& hold = Ledger::beginHold(ask, HoldKind::kClaim);
    hold.betweenUsers = true;
    for (Node* node = nullptr;
         hold.count < ask.containersAtOnce() && (node = victims_.clearNode(search)) != nullptr;) {
      Ledger::addToHold(hold, *node, 1);
    }
    if (hold.count < ask.containersAtOnce() || !victims_.makeRoomUnderMaximums(hold, search)) {
      ledger_.drop(hold);
      for (size_t index = markedBefore; index < marked_.size(); ++index) {
        ledger_.reprieve(*marked_[index]);
      }
      ledger_.reconcileVictims();
      return false;
    }
    ledger_.confirm(hold);
    search.claimant.claimed.add(ask.request->need, hold.count);
    dropReservationsInTheWay(hold);
    return true;
  }

  void dropReservationsInTheWay(const Hold& made) {
    for (auto next = partition_.reservations.begin(); next != partition_.reservations.end();) {
      Hold& reservation = *next++;
      const Ask& holder = *reservation.ask;
      if (&holder == made.ask || std::ranges::any_of(reservation.parts, [](const auto& part) {
            return part.node->holds.size() > 1;
          })) {
        if (&leafOf(holder) == &leaf_) {
          parts_.memberOf(*holder.owner->user)
              .reserved.add(holder.request->need, -reservation.count);
        }
        ledger_.drop(reservation);
      }
    }
  }

  QueueShare& leaf_;
  Partition& partition_;
  Ledger& ledger_;
  const RoundContext& context_;
  std::vector<Allocation*>& marked_;
  UserParts parts_;
  UserVictims victims_;
};

void listContestedLeaves(QueueShare& share, std::vector<QueueShare*>& leaves) {
  forEachChildWithApps(share, [&](QueueShare& child) { listContestedLeaves(child, leaves); });
  if (share.waitingUsers > 0 && share.rules.getPreemptable() &&
      (share.rules.getPreemptUsers() || share.rules.getPreemptByPriority())) {
    leaves.push_back(&share);
  }
}

}  // namespace

std::vector<QueueShare*> contestedLeavesOf(const Partition& partition) {
  std::vector<QueueShare*> leaves;
  if (partition.waitingAsks > 0) {
    listContestedLeaves(*partition.root, leaves);
  }
  return leaves;
}

NoPreemption whyNoneFromUsers(const Ask& ask) {
  return ask.whyNoneFromUsers.value_or(hasSeenARound(ask) ? ask.owner->user->whyNoneFromUsers
                                                          : NoPreemption::kUnknown);
}

std::vector<Allocation*> preemptBetweenUsers(Partition& partition, const RoundContext& context) {
  constexpr size_t kRowsPerMillisecond = 200;  // So a costly round is repeated less often.
  if (isLittleUsed(partition, context.policy.getPreemption())) {
    return {};
  }
  std::vector<Allocation*> marked;
  for (QueueShare* leaf : contestedLeavesOf(partition)) {
    if (context.now >= leaf->nextRoundBetweenUsers) {
      const size_t steps = RoundBetweenUsers(*leaf, context, marked).run();
      leaf->nextRoundBetweenUsers = context.now + static_cast<Millis>(steps / kRowsPerMillisecond);
      partition.steps += steps;
    }
  }
  // Some have been reprieved since they were marked, and some were marked twice.
  std::ranges::sort(marked, {}, &Allocation::id);
  std::erase_if(marked, [](Allocation* victim) { return !Ledger::markWarned(*victim); });
  return marked;
}

}  // namespace heddle::scheduler
