#pragma once

#include <map>
#include <optional>
#include <vector>

#include "actors/scheduler/placement/yielding.hpp"

namespace heddle::scheduler {

// A reservation's idle space, during one pass of backfill.
struct Gap {
  Hold* hold;                  // Null once it has been dropped.
  Millis length;               // See backfillGap.
  std::vector<Node*> nodes{};  // Includes those of the hold's that have any space unused.
  Vector most{};               // No less than what any one of them has unused.

  // Brings the last two up to date.
  void survey();
  // Whether smaller work could overtake a large ask in it.
  [[nodiscard]] bool hasScrap() const;
};

// Whether the allowances of reservations would let the leaf have one in place of this, for an ask
// that may run on nodes that it does not name, or for one that may not.
bool mayReplace(const Hold& reservation, const QueueShare& leaf, bool relax);

// Tells which asks have a chance in a partition's gaps, by their shapes alone.
class GapChances {
public:
  GapChances(Partition& partition, const std::vector<Gap>& gaps, Yielding& yielding);

  // `owed` are the indexes of the gaps that yield to the user, in order. If this is false, no
  // cohort of theirs has a chance.
  bool hasAnyFor(UserShare& user, const std::vector<size_t>& owed);

  // The longest `lengthOf` with which an ask of the user's cohort has a chance, if it has no hold.
  // A larger cohort of the same shape has no better chance.
  std::optional<Millis> longestFor(const UserShare& user, const Shape& shape, int64_t atOnce,
                                   const std::vector<size_t>& owed);

  // The length of the longest gap that is too short for work of this length. Zero if there is none.
  [[nodiscard]] Millis longestBelow(Millis length) const;

private:
  struct Seats {
    std::optional<int64_t> idle;
    std::optional<int64_t> drained;
  };

  Seats& seatsIn(size_t gap, const Shape& shape);
  int64_t idleSeatsIn(size_t gap, const Shape& shape);
  bool mightTakeOver(size_t gap, const UserShare& user, const Shape& shape, int64_t atOnce);

  Partition& partition_;
  const std::vector<Gap>& gaps_;
  Yielding& yielding_;
  std::vector<size_t> longestFirst_;  // The gaps that could be lent to short work.
  std::map<Shape, std::vector<Seats>> seats_;
  uint64_t seatsAsOf_ = 0;  // The partition's `nodeChanges`.
};

}  // namespace heddle::scheduler
