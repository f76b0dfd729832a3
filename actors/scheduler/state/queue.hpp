#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "actors/policy/policy.hpp"
#include "actors/scheduler/state/partition.hpp"
#include "actors/scheduler/state/past_use.hpp"

namespace heddle::scheduler {

struct Queue {
  std::string path;
  QueueSettings settings;
  uint64_t number = 0;  // Rises in the order in which queues were made.
  Queue* parent = nullptr;
  std::vector<Queue*> children;
  std::vector<std::unique_ptr<QueueShare>> shares;  // One for each partition, by its number.
  int64_t apps = 0;                                 // In the whole subtree.
  int64_t runningApps = 0;                          // Those of `apps` that Activation has started.
};

// One user's part of a leaf's share. It exists while they have an application there.
struct UserShare {
  Vector used;  // The sum over `apps`.
  QueueShare* leaf = nullptr;
  size_t slot = 0;  // In the leaf's `users`.
  TournamentTree<AppShare> apps;
  int64_t waitingAsks = 0;
  bool blocked = false;     // At their user limit, and among the leaf's `blockedUsers`.
  bool competes = false;    // They have a waiting ask that their cap has room for.
  SizeSet cappedSizes = 0;  // Sizes that would pass their cap, and are passed over until it eases.
  double weight = 1;
  PastUse* past = nullptr;  // Null unless the leaf is ordered by users, and remembers their use.
  int64_t appCount = 0;     // How many members `apps` has.
  Vector masters;           // What the masters of their running applications need.
  Vector victimUse;         // The part of `used` that is victims of preemption.
  // For a capped user, how many of their waiting asks need each amount at once. No zeros.
  std::map<Vector, int64_t, AxisByAxis> neededAtOnce;
  UserBacklog backlog;
  // For their asks that the last round of preemption within the leaf did not reach.
  NoPreemption whyNoneFromUsers = NoPreemption::kUnknown;
};

// One queue's part of one partition.
struct QueueShare {
  Vector used;  // By the containers and reservations of the whole subtree.
  QueueShare* parent = nullptr;
  Partition* partition = nullptr;
  size_t slot = 0;                      // In the parent's `children`.
  TournamentTree<QueueShare> children;  // Empty in a leaf.
  TournamentTree<UserShare> users;      // Empty in a parent.
  bool stale = false;  // Its rank is out of date, and it is among its parent's `staleChildren`.
  std::vector<QueueShare*> staleChildren;
  Blocked blockedByMax;
  std::vector<Hold*> reservations;  // A leaf's own, oldest first.
  bool hasReserved = false;  // One of `reservations` is not pinned, so no other ask may reserve.

  // The settings, in the form in which each placement needs them.
  wire::Order orderedBy = wire::Order::FIFO;  // How it is ranked among its siblings.
  wire::Order order = wire::Order::FIFO;      // How its applications are ranked.
  bool weighsSize = false;
  bool limitsUsers = false;
  bool capped = false;  // `max` is less than the whole partition.
  bool pack = false;
  int64_t priority = 0;
  double weight = 0;
  double guaranteeMib = 0;           // The dominant share of `guarantee`.
  double guaranteedLoad = HUGE_VAL;  // Above this load, its next container passes its guarantee.
  double minShareMib = 0;            // `minShare`, as a load.
  uint64_t tie = 0;                  // Between siblings of equal load, the lower goes first.
  double minUserShare = 1;
  double userLimitFactor = -1;  // Negative for no limit.
  Vector max;
  PastUse* past = nullptr;  // Null unless its parent weighs history.

  Vector claimed;  // By the subtree's claims. It counts against `max` for asks that have no claim.
  std::vector<UserShare*> blockedUsers;

  // Over the leaf's users who compete: their use, their weights and their number.
  Vector competingUse;
  double competingWeight = 0;
  int64_t competingUsers = 0;
  int64_t waitingUsers = 0;      // Those who have a waiting ask, whether or not they compete.
  Millis waitingSince = kNever;  // The first round of preemption that saw them. kNever with none.

  // Few placements read the fields below, so they are not prefetched.
  Queue* queue = nullptr;
  wire::Queue::Reader rules;  // The queue's settings.
  Vector guarantee;
  Vector minShare;
  Vector fairShare;  // As `guarantee`, but divided only among the siblings that have applications.
  Vector reserved;   // The part of `used` that is reservations.
  Vector victimUse;  // The part of `used` that is victims of preemption.
  Vector masters;    // What the masters of a leaf's running applications need.
  Vector victimMasterUse;  // The part of a leaf's `victimUse` that is masters.
  Vector demand;           // What it used and waited for at the last round, up to its guarantee.
  Vector peak;  // The most that it has had or claimed since its partition's `steadySince`.
  // As of the last round, asks that need just this much at once reserve nothing, since it would be
  // preempted. With `onlyGangsAreFutile`, other asks still do.
  std::optional<Vector> futileAmount;
  bool onlyGangsAreFutile = false;
  WaitList futileAsks;  // Those that wanted a reservation, and were refused for that reason.
  WaitList reachedBetweenUsers;      // Includes every ask that has a `whyNoneFromUsers`.
  Millis nextRoundBetweenUsers = 0;  // No round of preemption within the leaf begins before this.
  std::map<std::string, UserShare> byUser;  // Owns the members of `users`.
  double usersWeight = 0;                   // The sum of their weights.
  // In a leaf of order DRF, the applications that use anything, by number. Their ranks depend on
  // the partition's total.
  std::map<uint32_t, AppShare*> appsWithUse;
};

// What preemption defends. Under fair sharing, that depends on which queues are busy.
inline const Vector& guaranteeOf(const QueueShare& share) {
  return share.orderedBy == wire::Order::FIFO ? share.guarantee : share.fairShare;
}

inline bool isReservingFutile(const QueueShare& leaf, const Shape& shape, int64_t atOnce) {
  return leaf.futileAmount && (shape.gang || !leaf.onlyGangsAreFutile) &&
         leaf.futileAmount == Vector().plus(shape.need, atOnce);
}

inline bool isWithin(const QueueShare* share, const QueueShare* ancestor) {
  while (share != nullptr && share != ancestor) {
    share = share->parent;
  }
  return share != nullptr;
}

inline std::vector<QueueShare*> childrenOf(const QueueShare& share) {
  std::vector<QueueShare*> children;
  children.reserve(share.queue->children.size());
  for (const Queue* child : share.queue->children) {
    children.push_back(child->shares[share.partition->number].get());
  }
  return children;
}

// Queues with no applications have nothing that waits, so most passes leave them out.
template <class Visit>
void forEachChildWithApps(const QueueShare& share, const Visit& visit) {
  for (const Queue* child : share.queue->children) {
    if (child->apps > 0) {
      visit(*child->shares[share.partition->number]);
    }
  }
}

}  // namespace heddle::scheduler
