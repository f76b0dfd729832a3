#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "actors/scheduler/index/prefetch.hpp"

namespace heddle::scheduler {

// A set of shapes: one bit for each size that is being asked for.
using Shapes = uint64_t;

// Lower goes first.
struct Rank {
  int64_t tier = 0;
  double load = 0;
  uint64_t tie = 0;

  bool operator==(const Rank&) const = default;

  // Without a branch, since which way it goes cannot be predicted.
  bool operator<(const Rank& other) const {
    const bool byLoad = (load < other.load) | ((load <= other.load) & (tie < other.tie));
    return (tier < other.tier) | ((tier == other.tier) & byLoad);
  }
};

// Queues, users, applications or asks waiting their turn, as a tournament tree. Each branch knows
// who leads it and all the shapes beneath it, so finding the first that wants something which
// might fit takes logarithmic time, however many wait for something that does not.
template <class Member>
class Line {
public:
  struct Entry {
    Rank rank;
    Shapes shapes = 0;  // None: not waiting.
  };

  struct Choice {
    Member* member = nullptr;
    Rank rank;
  };

  size_t add(Member* member) {
    if (firstVacant_ == slots()) {
      grow();
    }
    Branch& leaf = tree_[slots() + firstVacant_];
    leaf.leader = member;
    return std::exchange(firstVacant_, leaf.rank.tie);
  }

  void remove(size_t slot) {
    set(slot, {});
    tree_[slots() + slot] = vacancyBefore(std::exchange(firstVacant_, slot));
  }

  void set(size_t slot, const Entry& entry) {
    size_t branch = slots() + slot;
    if (entry.shapes == tree_[branch].shapes &&
        (entry.shapes == 0 || entry.rank == tree_[branch].rank)) {
      return;
    }
    tree_[branch] = {entry.rank, tree_[branch].leader, entry.shapes, entry.shapes};
    while ((branch /= 2) > 0) {
      play(branch);
    }
  }

  // Waiting or not, in no order.
  template <class Visit>
  void forEach(const Visit& visit) const {
    for (size_t leaf = slots(); leaf < tree_.size(); ++leaf) {
      if (tree_[leaf].leader != nullptr) {
        visit(*tree_[leaf].leader);
      }
    }
  }

  [[nodiscard]] Entry front() const {
    return tree_.empty() ? Entry() : Entry{tree_[1].rank, tree_[1].shapes};
  }

  // The first member that wants one of `open`.
  [[nodiscard]] Choice first(Shapes open) const {
    return first(open, [](const Member&, const Rank& rank) { return rank; });
  }

  // For members whose true rank, given `open`, may be worse than the one they were set with.
  template <class TrueRank>
  [[nodiscard]] Choice first(Shapes open, const TrueRank& trueRank) const {
    Choice best;
    if (!tree_.empty()) {
      search(1, open, trueRank, best);
    }
    return best;
  }

  void prefetch(size_t slot) const {
    for (size_t branch = slots() + slot; branch > 0; branch /= 2) {
      const Branch* siblings = &tree_[branch & ~size_t{1}];
      prefetchUpTo(siblings, siblings + 2);
    }
  }

private:
  struct Branch {
    Rank rank;
    Member* leader = nullptr;
    Shapes leaderShapes = 0;
    Shapes shapes = 0;
  };

  // Vacant slots form a list, each naming the next in place of a rank.
  static Branch vacancyBefore(size_t next) { return {{.tie = next}}; }

  [[nodiscard]] size_t slots() const { return tree_.size() / 2; }

  [[nodiscard]] size_t betterChildOf(size_t branch) const {
    const Branch& left = tree_[2 * branch];
    const Branch& right = tree_[(2 * branch) + 1];
    return (2 * branch) + ((right.shapes != 0) & ((left.shapes == 0) | (right.rank < left.rank)));
  }

  void play(size_t branch) {
    const size_t better = betterChildOf(branch);
    const Branch& winner = tree_[better];
    tree_[branch] = {winner.rank, winner.leader, winner.leaderShapes,
                     winner.shapes | tree_[better ^ 1U].shapes};
  }

  template <class TrueRank>
  void search(size_t branch, Shapes open, const TrueRank& trueRank, Choice& best) const {
    const auto beats = [&](const Rank& rank) { return best.member == nullptr || rank < best.rank; };
    const Branch& here = tree_[branch];
    if ((here.shapes & open) == 0 || !beats(here.rank)) {
      return;
    }
    if ((here.leaderShapes & open) != 0) {
      if (const Rank rank = trueRank(*here.leader, here.rank); beats(rank)) {
        best = {here.leader, rank};
      }
    }
    if (branch < slots() && beats(here.rank)) {
      const size_t better = betterChildOf(branch);
      search(better, open, trueRank, best);
      search(better ^ 1U, open, trueRank, best);
    }
  }

  void grow() {
    const size_t before = slots();
    const std::vector<Branch> old =
        std::exchange(tree_, std::vector<Branch>(std::max<size_t>(2, 4 * before)));
    for (size_t slot = 0; slot < slots(); ++slot) {
      tree_[slots() + slot] = slot < before ? old[before + slot] : vacancyBefore(slot + 1);
    }
    for (size_t branch = slots() - 1; branch > 0; --branch) {
      play(branch);
    }
  }

  // A heap: n's children are 2n and 2n + 1, and its later half is the slots.
  std::vector<Branch> tree_;
  size_t firstVacant_ = 0;
};

}  // namespace heddle::scheduler
