#pragma once

#include "actors/scheduler/state/tables.hpp"

namespace heddle::scheduler {

struct Candidate {
  Allocation* allocation;
  Millis startedAt;  // A copy of the allocation's, which is seldom in the cache.
};

// A leaf's containers in the order in which they would be preempted: first those of the application
// that would be served last, and among those, the highest priority number and then the newest. The
// list grows only as far as it is read, so a round need not visit every running container. The
// partition's asks must have been filed.
class Candidates {
public:
  explicit Candidates(const QueueShare& leaf) : leaf_(&leaf) {}
  explicit Candidates(const UserShare& only) : leaf_(only.leaf), only_(&only) {}

  static bool precedes(const Allocation* a, const Allocation* b);

  // Masters have a list of their own. Null past the end. The next call invalidates the result.
  const Candidate* at(size_t index, bool masters);

private:
  const QueueShare* leaf_;
  const UserShare* only_ = nullptr;  // If set, other users' containers are left out.
  std::optional<std::vector<const AppShare*>> unlisted_;  // The next is at the back.
  std::vector<Candidate> masters_;
  std::vector<Candidate> others_;
};

}  // namespace heddle::scheduler
