#include "actors/scheduler/placement/loans/round_robin.hpp"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "actors/scheduler/placement/node_search.hpp"
#include "actors/scheduler/queues/ask_walk.hpp"
#include "actors/scheduler/queues/ranking.hpp"

namespace heddle::scheduler {
namespace {

using Holdings = std::vector<std::pair<const AppShare*, Vector>>;
using Holders = absl::flat_hash_map<const UserShare*, std::vector<Ask*>>;

// The waiting asks of one leaf. They stand in lines, one for each party that the leaf's order
// treats alike: a user, an application, or in a leaf that goes by age, everyone.
class LeafLines {
public:
  LeafLines(const QueueShare& leaf, const RoundRobin& rules, const Holdings& holdings,
            Holders& holders)
      : leaf_(&leaf), rules_(&rules) {
    for (const auto& [app, held] : holdings) {
      held_.add(held);
      heldByParty_[partyOf(*app)].add(held);
    }
    const bool byUsers = leaf.order == wire::Order::USERS;
    if (leaf.order == wire::Order::FIFO) {
      addLine(&leaf, 1, AskWalk::Of::kOneLeaf);
    }
    leaf.users.forEach([&](const UserShare& user) {
      if (user.waitingAsks == 0) {
        return;
      }
      if (byUsers) {
        addLine(&user, user.weight, AskWalk::Of::kOneUser);
      }
      AskWalk& asks = lines_.empty() ? newcomers_ : lines_.back().asks;
      asks.addAllOf(user);
      for (Ask* holder : holders[&user]) {
        asks.add(*holder);
      }
    });
    std::ranges::sort(lines_, std::less(),
                      [](const Line& line) { return turnInLeaf(*line.asks.front().owner); });
    for (size_t index = 0; index < lines_.size(); ++index) {
      enter(index);
    }
    lineUpApps();
  }

  [[nodiscard]] bool isDone() const { return turns_.empty(); }
  [[nodiscard]] double load() const {
    return rules_->scale.dominantShare(held_) / std::max(1.0, leaf_->guaranteeMib);
  }

  void serveOne() {
    const size_t index = std::get<2>(turns_.extract(turns_.begin()).value());
    Line& line = lines_[index];
    Ask& ask = line.asks.front();
    const Vector more = Vector().plus(ask.request->need, ask.containersAtOnce());
    if (rules_->serve(ask)) {
      line.held.add(more);
      held_.add(more);
      if (ask.count == 0) {
        line.asks.next();
      }
    } else if (standsForItsCohort(ask, rules_->policy, rules_->now)) {
      declined_.insert(ask.filing.cohort);
      line.asks.skipCohort();
    } else {
      line.asks.next();
    }
    enter(index);
    lineUpApps();
  }

private:
  struct Line {
    double weight;
    Vector held;
    AskWalk asks;
  };

  [[nodiscard]] const void* partyOf(const AppShare& app) const {
    if (leaf_->order == wire::Order::FIFO) {
      return leaf_;
    }
    return leaf_->order == wire::Order::USERS ? static_cast<const void*>(app.user) : &app;
  }

  Line& addLine(const void* party, double weight, AskWalk::Of of) {
    return lines_.emplace_back(Line{weight, heldByParty_[party], AskWalk(of)});
  }

  // An application gets its line only once its turn could be next.
  void lineUpApps() {
    while (!newcomers_.empty()) {
      const Ask& ask = newcomers_.front();
      const AppShare& app = *ask.owner;
      if (!turns_.empty() &&
          *turns_.begin() < std::tuple(-int64_t{app.app->precedence}, 0.0, lines_.size())) {
        return;
      }
      if (ask.holds.empty() && declined_.contains(ask.filing.cohort)) {
        newcomers_.skipCohort();
        continue;
      }
      if (linedUp_.insert(&app).second) {
        AskWalk& asks = addLine(&app, 1, AskWalk::Of::kOneUser).asks;
        app.asks.forEach([&](Ask& each) { asks.add(each); });
        enter(lines_.size() - 1);
      }
      newcomers_.next();
    }
  }

  void enter(size_t index) {
    if (const Line& line = lines_[index]; !line.asks.empty()) {
      turns_.emplace(-int64_t{line.asks.front().owner->app->precedence},
                     rules_->scale.dominantShare(line.held) / line.weight, index);
    }
  }

  const QueueShare* leaf_;
  const RoundRobin* rules_;
  Vector held_;
  absl::flat_hash_map<const void*, Vector> heldByParty_;  // Before this pass.
  std::vector<Line> lines_;
  std::set<std::tuple<int64_t, double, size_t>> turns_;  // Of the lines that have an ask left.

  // Where the parties are applications, the asks of those that have no line yet.
  AskWalk newcomers_{AskWalk::Of::kOneLeaf};
  absl::flat_hash_set<const AppShare*> linedUp_;
  absl::flat_hash_set<const Cohort*> declined_;
};

void listWaitingLeaves(const QueueShare& share, std::vector<const QueueShare*>& leaves) {
  forEachChildWithApps(share, [&](const QueueShare& child) { listWaitingLeaves(child, leaves); });
  if (share.waitingUsers > 0) {
    leaves.push_back(&share);
  }
}

}  // namespace

size_t RoundRobin::run(Partition& partition) const {
  fileAsks(partition);
  const uint64_t before = partition.steps;
  absl::flat_hash_map<const QueueShare*, Holdings> holdings;
  for (const auto& [app, amount] : held) {
    holdings[app->user->leaf].emplace_back(app, amount);
  }
  Holders holders;
  forEachHolder(partition, [&](Ask& ask) { holders[ask.owner->user].push_back(&ask); });
  std::vector<const QueueShare*> waiting;
  listWaitingLeaves(*partition.root, waiting);
  std::vector<LeafLines> leaves;
  std::set<std::pair<double, size_t>> turns;
  for (const QueueShare* leaf : waiting) {
    const double load = leaves.emplace_back(*leaf, *this, holdings[leaf], holders).load();
    turns.emplace(load, leaves.size() - 1);
  }
  while (!turns.empty()) {
    const size_t index = turns.extract(turns.begin()).value().second;
    if (LeafLines& leaf = leaves[index]; !leaf.isDone()) {
      ++partition.steps;
      leaf.serveOne();
      turns.emplace(leaf.load(), index);
    }
  }
  return held.size() + (partition.steps - before);
}

Millis pauseAfterPass(size_t steps) {
  constexpr size_t kStepsPerMillisecond = 100;
  constexpr size_t kLongestPauseMs = 500;
  return static_cast<Millis>(std::min(steps / kStepsPerMillisecond, kLongestPauseMs));
}

}  // namespace heddle::scheduler
