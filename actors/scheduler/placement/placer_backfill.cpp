// The part of the Placer that lets other work use what reservations hold idle.
#include <algorithm>
#include <map>
#include <memory>
#include <queue>
#include <tuple>
#include <utility>
#include <vector>

#include "actors/scheduler/placement/backfill_gaps.hpp"
#include "actors/scheduler/placement/calendar/entry_rules.hpp"
#include "actors/scheduler/placement/placer.hpp"
#include "actors/scheduler/placement/yielding.hpp"
#include "actors/scheduler/queues/ask_walk.hpp"
#include "actors/scheduler/queues/ranking.hpp"
#include "actors/scheduler/state/node_gpus.hpp"

namespace heddle::scheduler {

// One pass over a partition. Queues and users take turns, a container at a time.
class Placer::Backfill {
public:
  Backfill(Placer& placer, Partition& partition)
      : placer_(placer), partition_(partition), yielding_(placer.policy_, placer.now_) {}

  // Returns how many rows it visited.
  size_t run() {
    const bool anyPastDue = std::ranges::any_of(
        partition_.reservations, [&](const Hold& hold) { return yielding_.isPastDue(hold); });
    if (!anyPastDue && partition_.timeLimitedAsks == 0) {
      return 0;
    }
    for (Hold& hold : partition_.reservations) {
      Gap& gap = gaps_.emplace_back(Gap{&hold, 0});
      gap.nodes.reserve(hold.parts.size());
      for (const Hold::Part& part : hold.parts) {
        gap.nodes.push_back(part.node);
      }
      survey(gap);
      gap.length = gap.nodes.empty() ? 0 : backfillGap(hold, placer_.policy_, placer_.now_);
    }
    GapChances chances(partition_, gaps_, yielding_);
    if (anyPastDue || chances.longestBelow(kNever) > 0) {
      fileAsks(partition_);
      listBorrowers(*partition_.root, anyPastDue, chances);
      serveInTurn(chances);
    }
    return steps_;
  }

private:
  static constexpr int kSearchesPerUser = 100;  // That find nothing, though the size might fit.

  // One user's asks that might use some gap.
  struct Borrower {
    UserShare* user = nullptr;
    std::vector<size_t> owed{};  // The gaps that yielded to them when the pass began.
    AskWalk asks{AskWalk::Of::kOneUser};
    int searchesLeft = kSearchesPerUser;
  };

  void survey(Gap& gap) {
    steps_ += gap.nodes.size();
    gap.survey();
  }

  [[nodiscard]] static bool endsInTime(const Ask& ask, const Gap& gap) {
    return lengthOf(ask) <= gap.length;
  }

  template <class AskOrUser>
  bool isOwed(const AskOrUser& taker, const Gap& gap) {
    ++steps_;
    return gap.hold != nullptr && yielding_.yieldsTo(*gap.hold, taker);
  }

  void listBorrowers(QueueShare& share, bool anyPastDue, GapChances& chances) {
    forEachChildWithApps(share,
                         [&](QueueShare& child) { listBorrowers(child, anyPastDue, chances); });
    share.users.forEach([&](UserShare& user) {
      ++steps_;
      if (user.waitingAsks == 0) {
        return;
      }
      Borrower borrower{&user};
      for (size_t gap = 0; anyPastDue && gap < gaps_.size(); ++gap) {
        if (isOwed(user, gaps_[gap])) {
          borrower.owed.push_back(gap);
        }
      }
      listAsksOf(borrower, chances);
      if (!borrower.asks.empty()) {
        borrowers_.push_back(std::move(borrower));
      }
    });
  }

  void listCohortsOf(Borrower& borrower, GapChances& chances) {
    for (const auto& [shape, cohorts] : borrower.user->backlog.shapes) {
      for (const auto& [atOnce, cohort] : cohorts) {
        ++steps_;
        const auto longest = chances.longestFor(*borrower.user, shape, atOnce, borrower.owed);
        if (!longest) {
          break;
        }
        borrower.asks.add(cohort, {.longest = *longest});
      }
    }
  }

  void listAsksOf(Borrower& borrower, GapChances& chances) {
    if (chances.hasAnyFor(*borrower.user, borrower.owed)) {
      listCohortsOf(borrower, chances);
    }
    // A holder can add its own space to another reservation's.
    for (const Hold* own : borrower.user->leaf->reservations) {
      if (own->ask->owner->user == borrower.user && gaps_.size() > 1) {
        borrower.asks.add(*own->ask);
      }
    }
  }

  // A placement changes the ranks only of its own leaf and user, and those are out of the heaps.
  void serveInTurn(GapChances& chances) {
    using Turn = std::pair<Rank, size_t>;
    const auto isLater = [](const Turn& a, const Turn& b) {
      return b.first < a.first || (a.first == b.first && b.second < a.second);
    };
    using Turns = std::priority_queue<Turn, std::vector<Turn>, decltype(isLater)>;
    std::map<size_t, Turns> usersByLeaf;  // By the queue's number.
    Turns leaves(isLater);
    for (size_t index = 0; Borrower & borrower : borrowers_) {
      const QueueShare& leaf = *borrower.user->leaf;
      const auto [entry, isNew] = usersByLeaf.try_emplace(leaf.queue->number, isLater);
      entry->second.emplace(turnOf(borrower), index++);
      if (isNew) {
        leaves.emplace(rankOf(leaf), leaf.queue->number);
      }
    }
    while (!leaves.empty() && placer_.listener_.acceptsPlacements()) {
      const size_t number = leaves.top().second;
      Turns& users = usersByLeaf.at(number);
      const size_t index = users.top().second;
      leaves.pop();
      users.pop();
      Borrower& borrower = borrowers_[index];
      takeTurn(borrower, chances);
      if (!borrower.asks.empty() && borrower.searchesLeft > 0) {
        users.emplace(turnOf(borrower), index);
      }
      if (!users.empty()) {
        leaves.emplace(rankOf(*borrower.user->leaf), number);
      }
    }
  }

  [[nodiscard]] static Rank turnOf(const Borrower& borrower) {
    return rankOf(*borrower.user, rankOf(*borrower.asks.front().owner));
  }

  void takeTurn(Borrower& borrower, GapChances& chances) {
    Ask& ask = borrower.asks.front();
    ++steps_;
    if (ask.request->gang && ask.holds.empty()) {  // Others may have taken the space meanwhile.
      if (const Millis longest =
              chances.longestFor(*borrower.user, shapeOf(ask), ask.count, borrower.owed)
                  .value_or(0);
          lengthOf(ask) > longest) {
        borrower.asks.next({.longest = longest});
        return;
      }
    }
    if (!serve(ask, borrower)) {
      // Of its cohort, only work that is short enough for more of the gaps could fare better.
      const bool isTypical = standsForItsCohort(ask, placer_.policy_, placer_.now_);
      borrower.asks.next({.longest = isTypical ? chances.longestBelow(lengthOf(ask)) : kNever});
    } else if (ask.count == 0) {
      borrower.asks.next();
    }
  }

  // True if it placed a container or a gang.
  bool serve(Ask& ask, Borrower& borrower) {
    if (hasClaims(ask) || (placer_.catchingUp_ && lacksOnlyItsTurn(ask, placer_.ledger_))) {
      return false;
    }
    if (const Obstacle limit = checkLimits(ask)) {
      return limit.cause == Cause::kQueueMax && takeRoomUnderMaximum(ask, borrower);
    }
    std::vector<Gap*> usable;
    for (Gap& gap : gaps_) {
      if (gap.hold != nullptr && gap.hold->ask != &ask && ask.request->need.fitsIn(gap.most) &&
          (endsInTime(ask, gap) || isOwed(ask, gap))) {
        usable.push_back(&gap);
      }
    }
    if (!usable.empty()) {
      if (ask.request->gang ? placeGang(ask, usable) : placeOne(ask, usable)) {
        return true;
      }
      --borrower.searchesLeft;
    }
    takeOverReservation(ask, borrower);
    return false;
  }

  // Work that is merely owed the space still waits for the nodes that it prefers.
  [[nodiscard]] bool isNearEnough(const Ask& ask, const Node& node) const {
    const LocalityWaits waits = localityWaitsOf(ask, placer_.policy_);
    return placer_.now_ >= waits.anywhereFrom || ask.hosts.contains(node.number) ||
           (placer_.now_ >= waits.racksFrom && ask.racks.contains(node.rack->number));
  }

  bool placeOne(Ask& ask, const std::vector<Gap*>& usable) {
    for (Gap* gap : usable) {
      const auto found = std::ranges::find_if(gap->nodes, [&](const Node* node) {
        ++steps_;
        return fitsUnused(*ask.request, *node) && accepts(ask, *node) &&
               (endsInTime(ask, *gap) || isNearEnough(ask, *node));
      });
      if (found == gap->nodes.end()) {
        survey(*gap);
        continue;
      }
      // The next container of the same ask then finds this node, or the next with room, at once.
      Node* node = *found;
      std::rotate(gap->nodes.begin(), found, gap->nodes.end());
      dropOwnReservation(ask);
      placer_.place(ask, {&node, 1});
      if (ask.request->forMaster && !canStillBeReady(*gap->hold, *node)) {
        drop(*gap);
      }
      return true;
    }
    return false;
  }

  // A master may be waiting for the very space that is reserved, so nothing waits for one to end.
  [[nodiscard]] static bool canStillBeReady(const Hold& hold, Node& node) {
    const int64_t count = std::ranges::find(hold.parts, &node, &Hold::Part::node)->count;
    return hold.ask->request->need.fitsBeside(node.masters, count, node.capacity) &&
           gpuSeatsBesideMasters(node, hold.ask->request->gpus) >= count;
  }

  bool placeGang(Ask& ask, const std::vector<Gap*>& usable) {
    std::vector<Hold*> holds = ask.holds;
    for (const Gap* gap : usable) {
      holds.push_back(gap->hold);
      steps_ += gap->hold->parts.size();
    }
    const auto own = std::ranges::find(gaps_, reservationOf(ask), &Gap::hold);
    const bool placed = placer_.tryGang(ask, holds);
    if (placed && own != gaps_.end()) {
      own->hold = nullptr;
    }
    return placed;
  }

  void drop(Gap& gap) { placer_.ledger_.drop(*std::exchange(gap.hold, nullptr)); }

  void dropOwnReservation(Ask& ask) {
    for (Gap& gap : gaps_) {
      if (gap.hold != nullptr && gap.hold->ask == &ask) {
        gap.hold = nullptr;
      }
    }
    placer_.ledger_.dropHolds(ask);
  }

  [[nodiscard]] static bool isWithinLimitsWithout(const Ask& ask, const Hold& hold) {
    const auto count = [&](int64_t times) {
      if (hold.ask->owner->user->competes) {
        leafOf(*hold.ask).competingUse.add(hold.ask->request->need, times * hold.count);
      }
      for (QueueShare* level = &leafOf(*hold.ask); level != nullptr; level = level->parent) {
        level->used.add(hold.ask->request->need, times * hold.count);
      }
    };
    count(-1);
    const bool within = !checkLimits(ask);
    count(1);
    return within;
  }

  // A reservation counts towards maximums, so it can keep others even from nodes that are free.
  bool takeRoomUnderMaximum(Ask& ask, Borrower& borrower) {
    for (Gap& gap : gaps_) {
      if (!isOwed(ask, gap) || !isWithinLimitsWithout(ask, *gap.hold)) {
        continue;
      }
      std::vector<Node*> nodes;
      {
        const IgnoredHolds ignored({&gap.hold, 1});
        nodes = findNodes(ask, ask.containersAtOnce(), placer_.ledger_);
      }
      steps_ += gap.hold->parts.size();
      if (std::ssize(nodes) == ask.containersAtOnce() &&
          (ask.request->gang || isNearEnough(ask, *nodes.front()))) {
        drop(gap);
        dropOwnReservation(ask);
        placer_.place(ask, nodes);
        return true;
      }
      --borrower.searchesLeft;
    }
    return false;
  }

  // Whether the ask could certainly reserve, if this reservation were dropped.
  bool couldReserveInstead(const Ask& ask, const Hold& hold) {
    if (!isWithinLimitsWithout(ask, hold)) {
      return false;  // A user's limit rises with what the queue holds, reservations included.
    }
    const HoldKind kind = reservationKindFor(ask);
    const auto& group = ask.request->group;
    const bool apart = group && group->getApart() && !group->getByRack();
    if (!mayReplace(hold, leafOf(ask), ask.relax) || (ask.request->gang && group && !apart)) {
      return false;
    }
    int64_t seats = 0;
    for (const auto& [node, count] : hold.parts) {
      const int64_t times =
          std::min(ask.request->need.timesIn(node->capacity.without(node->masters)),
                   gpuSeatsBesideMasters(*node, ask.request->gpus));
      seats +=
          node->holds.size() == 1 && meetsConstraints(ask, *node) && entriesAllow(kind, ask, *node)
              ? std::min(times, apart ? 1 : ask.containersAtOnce())
              : 0;
    }
    steps_ += hold.parts.size();
    return seats >= ask.containersAtOnce();
  }

  // Work that is owed space, and is too large for what is idle, would lose every scrap to smaller
  // work for as long as the reservation kept it from making its own.
  void takeOverReservation(Ask& ask, Borrower& borrower) {
    if (!ask.holds.empty() || isReservingFutile(ask) ||
        placer_.now_ < localityWaitsOf(ask, placer_.policy_).anywhereFrom) {
      return;
    }
    for (Gap& gap : gaps_) {
      if (!gap.hasScrap() || !isOwed(ask, gap) ||
          !yielding_.staysWithinDue(*borrower.user,
                                    Vector().plus(ask.request->need, ask.containersAtOnce()),
                                    *gap.hold)) {
        continue;
      }
      survey(gap);
      if (gap.hasScrap() && couldReserveInstead(ask, *gap.hold)) {
        drop(gap);
        placer_.reserveFor(ask);
        return;
      }
      --borrower.searchesLeft;
    }
  }

  Placer& placer_;
  Partition& partition_;
  Yielding yielding_;
  std::vector<Gap> gaps_;
  std::vector<Borrower> borrowers_;
  size_t steps_ = 0;
};

// A pass may read every cohort, so a costly one is repeated less often.
void Placer::backfill(Partition& partition) {
  constexpr size_t kStepsPerMillisecond = 400;
  constexpr size_t kLongestPauseMs = 500;
  if (!partition.reservations.empty() && now_ >= partition.nextBackfill) {
    const size_t steps = Backfill(*this, partition).run();
    partition.steps += steps;
    partition.nextBackfill =
        now_ + static_cast<Millis>(std::min(steps / kStepsPerMillisecond, kLongestPauseMs));
  }
}

}  // namespace heddle::scheduler
