#include "actors/scheduler/placement/backfill_gaps.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "actors/scheduler/placement/node_search.hpp"
#include "actors/scheduler/placement/seats.hpp"
#include "actors/scheduler/queues/cohorts.hpp"
#include "actors/scheduler/queues/limits.hpp"

namespace heddle::scheduler {

void Gap::survey() {
  most = {};
  std::erase_if(nodes, [&](const Node* node) {
    const Vector unused = node->unused();
    const bool isIdle = node->holds.size() <= 1 && Vector(1, 1).fitsIn(unused);
    if (isIdle && !unused.fitsIn(most)) {
      most.add(unused.without(most));
    }
    return !isIdle;
  });
}

bool Gap::hasScrap() const {
  return hold != nullptr &&
         Vector(1, static_cast<int64_t>(hold->ask->owner->partition->smallestMib)).fitsIn(most);
}

bool mayReplace(const Hold& reservation, const QueueShare& leaf, bool relax) {
  const Partition& partition = *leaf.partition;
  const ptrdiff_t pinned = partition.pinnedReservations;
  const ptrdiff_t ofKind = relax ? std::ssize(partition.reservations) - pinned : pinned;
  const bool sameKind = (reservation.kind == HoldKind::kReservation) == relax;
  if (relax && leaf.hasReserved) {
    return sameKind && &leafOf(*reservation.ask) == &leaf;
  }
  return sameKind || ofKind < mostReservationsIn(partition);
}

GapChances::GapChances(Partition& partition, const std::vector<Gap>& gaps, Yielding& yielding)
    : partition_(partition), gaps_(gaps), yielding_(yielding) {
  for (size_t index = 0; index < gaps.size(); ++index) {
    if (gaps[index].length > 0 && !gaps[index].nodes.empty()) {
      longestFirst_.push_back(index);
    }
  }
  std::ranges::stable_sort(longestFirst_, std::greater(),
                           [&](size_t index) { return gaps[index].length; });
}

GapChances::Seats& GapChances::seatsIn(size_t gap, const Shape& shape) {
  if (std::exchange(seatsAsOf_, partition_.nodeChanges) != partition_.nodeChanges) {
    seats_.clear();
  }
  return seats_.try_emplace(shape, gaps_.size()).first->second[gap];
}

int64_t GapChances::idleSeatsIn(size_t gap, const Shape& shape) {
  if (gaps_[gap].hold == nullptr || !shape.need.fitsIn(gaps_[gap].most)) {
    return 0;
  }
  if (!shape.gang) {
    return 1;
  }
  auto& idle = seatsIn(gap, shape).idle;
  if (!idle) {
    idle = idleSeatsOf(*gaps_[gap].hold, shape);
  }
  return *idle;
}

bool GapChances::mightTakeOver(size_t gap, const UserShare& user, const Shape& shape,
                               int64_t atOnce) {
  const Hold* hold = gaps_[gap].hold;
  if (!gaps_[gap].hasScrap() || !mayReplace(*hold, *user.leaf, shape.relax) ||
      !yielding_.staysWithinDue(user, Vector().plus(shape.need, atOnce), *hold)) {
    return false;
  }
  auto& drained = seatsIn(gap, shape).drained;
  if (!drained) {
    drained = drainedSeatsOf(*hold, shape);
  }
  return *drained >= atOnce;
}

bool GapChances::hasAnyFor(UserShare& user, const std::vector<size_t>& owed) {
  const Backlog& backlog = backlogOf(user);
  if (!backlog.least || (owed.empty() && backlog.shortest > longestBelow(kNever))) {
    return false;
  }
  return backlog.least->fitsIn(unusedIn(partition_)) || std::ranges::any_of(owed, [&](size_t gap) {
           return gaps_[gap].hasScrap() &&
                  yielding_.staysWithinDue(user, backlog.least.value(), *gaps_[gap].hold);
         });
}

std::optional<Millis> GapChances::longestFor(const UserShare& user, const Shape& shape,
                                             int64_t atOnce, const std::vector<size_t>& owed) {
  // A gang adds free space to the gaps', and so does work that a reservation keeps at a maximum.
  const bool isAtMaximum = mostWithinLimits(user, shape.need) < atOnce;
  int64_t seats =
      shape.gang || isAtMaximum ? scheduler::seatsIn(Space::kFree, partition_, shape, atOnce) : 0;
  for (const size_t gap : owed) {
    seats += idleSeatsIn(gap, shape);
    if (seats >= atOnce || mightTakeOver(gap, user, shape, atOnce)) {
      return kNever;
    }
  }
  for (const size_t gap : longestFirst_) {
    seats += std::ranges::binary_search(owed, gap) ? 0 : idleSeatsIn(gap, shape);
    if (seats >= atOnce && !isAtMaximum) {
      return gaps_[gap].length;
    }
  }
  return std::nullopt;
}

Millis GapChances::longestBelow(Millis length) const {
  const auto gap = std::ranges::find_if(longestFirst_,
                                        [&](size_t index) { return gaps_[index].length < length; });
  return gap == longestFirst_.end() ? 0 : gaps_[*gap].length;
}

}  // namespace heddle::scheduler
