#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace heddle::scheduler {

// A set of shapes: one bit for each size that is being asked for.
using Shapes = uint64_t;

// Lower goes first.
struct Rank {
  int64_t tier = 0;
  double load = 0;
  uint64_t tie = 0;

  bool operator<(const Rank& other) const {
    return tier != other.tier ? tier < other.tier
                              : (load != other.load ? load < other.load : tie < other.tie);
  }
};

// Queues, users, applications or asks waiting their turn, as a tournament tree. Each branch knows
// the best rank and all the shapes beneath it, so finding the first that wants something which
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
    if (vacant_.empty()) {
      grow();
    }
    const size_t slot = vacant_.back();
    vacant_.pop_back();
    members_[slot] = member;
    return slot;
  }

  void remove(size_t slot) {
    set(slot, {});
    members_[slot] = nullptr;
    vacant_.push_back(slot);
  }

  void set(size_t slot, const Entry& entry) {
    size_t branch = members_.size() + slot;
    if (entry.shapes == 0 && tree_[branch].shapes == 0) {
      return;
    }
    tree_[branch] = entry;
    while ((branch /= 2) > 0) {
      const Entry& left = tree_[2 * branch];
      const Entry& right = tree_[(2 * branch) + 1];
      tree_[branch] = {(leads(right, left) ? right : left).rank, left.shapes | right.shapes};
    }
  }

  [[nodiscard]] Entry front() const { return tree_.empty() ? Entry() : tree_[1]; }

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

private:
  static bool leads(const Entry& a, const Entry& b) {
    return a.shapes != 0 && (b.shapes == 0 || a.rank < b.rank);
  }

  template <class TrueRank>
  void search(size_t branch, Shapes open, const TrueRank& trueRank, Choice& best) const {
    const Entry& entry = tree_[branch];
    if ((entry.shapes & open) == 0 || (best.member != nullptr && !(entry.rank < best.rank))) {
      return;
    }
    if (branch >= members_.size()) {
      Member* member = members_[branch - members_.size()];
      if (const Rank rank = trueRank(*member, entry.rank);
          best.member == nullptr || rank < best.rank) {
        best = {member, rank};
      }
      return;
    }
    const size_t better =
        (2 * branch) + (leads(tree_[(2 * branch) + 1], tree_[2 * branch]) ? 1 : 0);
    search(better, open, trueRank, best);
    search(better ^ 1U, open, trueRank, best);
  }

  void grow() {
    const size_t before = members_.size();
    const std::vector<Entry> old = std::move(tree_);
    members_.resize(std::max<size_t>(1, 2 * before));
    tree_.assign(2 * members_.size(), {});
    for (size_t slot = 0; slot < before; ++slot) {
      set(slot, old[before + slot]);
    }
    for (size_t slot = members_.size(); slot > before; --slot) {
      vacant_.push_back(slot - 1);
    }
  }

  std::vector<Entry> tree_;  // A heap: n's children are 2n and 2n + 1.
  std::vector<Member*> members_;
  std::vector<size_t> vacant_;
};

}  // namespace heddle::scheduler
