#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "actors/scheduler/index/prefetch.hpp"

namespace heddle::scheduler {

// A set of container sizes, with one bit for each size that is being asked for.
using SizeSet = uint64_t;

// Compared field by field. The lower rank goes first.
struct Rank {
  int64_t tier = 0;
  double load = 0;
  uint64_t tie = 0;

  bool operator==(const Rank&) const = default;

  // Written without branches, since the processor cannot predict the outcome.
  bool operator<(const Rank& other) const {
    const bool byLoad = (load < other.load) | ((load <= other.load) & (tie < other.tie));
    return (tier < other.tier) | ((tier == other.tier) & byLoad);
  }
};

// A member's rank, and the sizes that it wants. One that wants none is not waiting.
struct TournamentEntry {
  Rank rank;
  SizeSet sizes = 0;
};

// Queues, users, applications or asks, by rank. Each branch knows its best member and all the sizes
// that are wanted beneath it. So finding the best member that wants a size which might fit takes
// logarithmic time, however many others wait for sizes that do not.
template <class Member>
class TournamentTree {
public:
  struct Choice {
    Member* member = nullptr;
    Rank rank;
  };

  size_t add(Member* member) {
    if (firstVacant_ == slots()) {
      grow();
    }
    Branch& leaf = tree_[slots() + firstVacant_];
    leaf.winner = member;
    return std::exchange(firstVacant_, leaf.rank.tie);
  }

  void remove(size_t slot) {
    set(slot, {});
    tree_[slots() + slot] = vacancyBefore(std::exchange(firstVacant_, slot));
  }

  void set(size_t slot, const TournamentEntry& entry) {
    size_t branch = slots() + slot;
    if (entry.sizes == tree_[branch].sizes &&
        (entry.sizes == 0 || entry.rank == tree_[branch].rank)) {
      return;
    }
    tree_[branch] = {entry.rank, tree_[branch].winner, entry.sizes, entry.sizes};
    while ((branch /= 2) > 0) {
      updateBranch(branch);
    }
  }

  // Visits every member, waiting or not, in no order.
  template <class Visit>
  void forEach(const Visit& visit) const {
    for (size_t leaf = slots(); leaf < tree_.size(); ++leaf) {
      if (tree_[leaf].winner != nullptr) {
        visit(*tree_[leaf].winner);
      }
    }
  }

  [[nodiscard]] TournamentEntry front() const {
    return tree_.empty() ? TournamentEntry() : TournamentEntry{tree_[1].rank, tree_[1].sizes};
  }

  // The best member that wants one of the `eligible` sizes.
  [[nodiscard]] Choice first(SizeSet eligible) const {
    return first(eligible, [](const Member&, const Rank& rank) { return rank; });
  }

  // The same, where a member's rank for the eligible sizes alone may be worse than its entry says.
  template <class TrueRank>
  [[nodiscard]] Choice first(SizeSet eligible, const TrueRank& trueRank) const {
    Choice best;
    if (!tree_.empty()) {
      search(1, eligible, trueRank, best);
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
    Rank rank;                 // The winner's.
    Member* winner = nullptr;  // The waiting member of lowest rank beneath. In a slot, its member.
    SizeSet winnerSizes = 0;
    SizeSet sizes = 0;  // The union over all members beneath.
  };

  // Vacant slots form a linked list. Each keeps the number of the next in `rank.tie`.
  static Branch vacancyBefore(size_t next) { return {{.tie = next}}; }

  [[nodiscard]] size_t slots() const { return tree_.size() / 2; }

  [[nodiscard]] size_t betterChildOf(size_t branch) const {
    const Branch& left = tree_[2 * branch];
    const Branch& right = tree_[(2 * branch) + 1];
    return (2 * branch) + ((right.sizes != 0) & ((left.sizes == 0) | (right.rank < left.rank)));
  }

  void updateBranch(size_t branch) {
    const size_t better = betterChildOf(branch);
    const Branch& child = tree_[better];
    tree_[branch] = {child.rank, child.winner, child.winnerSizes,
                     child.sizes | tree_[better ^ 1U].sizes};
  }

  template <class TrueRank>
  void search(size_t branch, SizeSet eligible, const TrueRank& trueRank, Choice& best) const {
    const auto beats = [&](const Rank& rank) { return best.member == nullptr || rank < best.rank; };
    const Branch& here = tree_[branch];
    if ((here.sizes & eligible) == 0 || !beats(here.rank)) {
      return;
    }
    if ((here.winnerSizes & eligible) != 0) {
      if (const Rank rank = trueRank(*here.winner, here.rank); beats(rank)) {
        best = {here.winner, rank};
      }
    }
    if (branch < slots() && beats(here.rank)) {
      const size_t better = betterChildOf(branch);
      search(better, eligible, trueRank, best);
      search(better ^ 1U, eligible, trueRank, best);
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
      updateBranch(branch);
    }
  }

  // A binary heap: the children of n are 2n and 2n + 1. The second half holds the members' slots.
  std::vector<Branch> tree_;
  size_t firstVacant_ = 0;
};

}  // namespace heddle::scheduler
