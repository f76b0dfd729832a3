#include "actors/scheduler/placement/gang_waking.hpp"

#include <algorithm>
#include <utility>

#include "actors/scheduler/placement/node_search.hpp"
#include "actors/scheduler/placement/seats.hpp"
#include "actors/scheduler/queues/blocking.hpp"
#include "actors/scheduler/queues/cohorts.hpp"
#include "actors/scheduler/queues/limits.hpp"

namespace heddle::scheduler {
namespace {

// Of one shape's gangs that have a chance, the first that comes after `after`, if that is given.
Ask* firstWithAChance(const UserShare& user, const Shape& shape, const Cohorts& cohorts,
                      bool mayReserve, const Turn* after) {
  Partition& partition = *user.leaf->partition;
  const int64_t most = std::min(cohorts.rbegin()->first, mostWithinLimits(user, shape.need));
  const int64_t free = seatsIn(Space::kFree, partition, shape, most);
  Ask* first = nullptr;
  for (const auto& [atOnce, cohort] : cohorts) {
    ++partition.steps;
    if (atOnce > most ||
        (atOnce > free &&
         (!mayReserve || atOnce > seatsIn(Space::kReservable, partition, shape, most)))) {
      break;
    }
    if (cohort->failedInPass == partition.gangPass ||
        (atOnce > free && isReservingFutile(*user.leaf, shape, atOnce))) {
      continue;
    }
    if (Ask* ask = firstIn(*cohort, {}, after);
        ask != nullptr && (first == nullptr || turnOf(*ask) < turnOf(*first))) {
      first = ask;
    }
  }
  return first;
}

void wakeFirstAfter(const Turn* after, UserShare& user) {
  const Partition& partition = *user.leaf->partition;
  const bool mayReserve = !user.leaf->hasReserved && isOpenToReservations(partition);
  user.backlog.wokenGang = nullptr;
  const auto& least = backlogOf(user).least;
  if (!least || (!mayReserve && !least->fitsIn(unusedIn(partition)))) {
    return;
  }
  Ask* first = nullptr;
  for (const auto& [shape, cohorts] : user.backlog.shapes) {
    if (!shape.gang) {
      break;
    }
    if (Ask* ask = firstWithAChance(user, shape, cohorts, mayReserve, after);
        ask != nullptr && (first == nullptr || turnOf(*ask) < turnOf(*first))) {
      first = ask;
    }
  }
  if (first != nullptr) {
    user.backlog.wokenGang = first;
    user.backlog.wokenUpTo = turnOf(*first);
    unblock(*first);
  }
}

}  // namespace

void wakeGangs(Partition& partition) {
  fileAsks(partition);
  if (std::exchange(partition.gangsDue, false)) {
    ++partition.gangPass;
    for (UserShare* user : partition.usersWithGangs) {
      wakeFirstAfter(nullptr, *user);
    }
  }
}

void noteFailure(Ask& gang) {
  if (Cohort* cohort = gang.filing.cohort; cohort != nullptr && isPlain(gang)) {
    cohort->failedInPass = gang.owner->partition->gangPass;
  }
}

void wakeNextGang(UserShare& user) {
  wakeFirstAfter(&user.backlog.wokenUpTo, user);
}

}  // namespace heddle::scheduler
