#pragma once

#include "actors/scheduler/state/tables.hpp"

namespace heddle::scheduler {

// A leaf's containers in the order in which they would be preempted: those of the application that
// would be served last, and of those, the highest priority number and the newest. They are listed
// only as far as they are looked at, so a round costs what it takes and not what is running.
class Candidates {
public:
  explicit Candidates(const Share& leaf) : leaf_(&leaf) {}

  static bool precedes(const Allocation* a, const Allocation* b);

  // Masters are counted apart from the rest. Null past the end.
  Allocation* at(size_t index, bool masters);

private:
  const Share* leaf_;
  std::optional<std::vector<const AppShare*>> unlisted_;  // The next is at the back.
  std::vector<Allocation*> masters_;
  std::vector<Allocation*> others_;
};

}  // namespace heddle::scheduler
