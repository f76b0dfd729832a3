#include "actors/scheduler/queues/limits.hpp"

#include <cmath>

#include "actors/policy/shares.hpp"
#include "actors/scheduler/queues/caps.hpp"

namespace heddle::scheduler {
namespace {

constexpr double kSlack = 1e-6;  // For shares that are whole numbers but for rounding.

double roundedUp(double amount, double unit) {
  return std::ceil((amount / unit) - kSlack) * unit;
}

double roundedDown(double amount, double unit) {
  return std::floor((amount / unit) + kSlack) * unit;
}

// The most that a queue could use now: its maximum, or what its parent has left for it.
Vector currentLimit(const QueueShare& share) {
  if (share.parent == nullptr) {
    return share.max;
  }
  return currentLimit(*share.parent)
      .without(share.parent->used)
      .plus(share.used)
      .cappedAt(share.max);
}

// `use` is the queue's, and the last two are sums over its users who compete.
double userLimitGiven(const UserShare& user, double use, double competingUse,
                      double competingWeight) {
  const QueueShare& leaf = *user.leaf;
  const Partition& partition = *leaf.partition;
  const double unit = partition.smallestMib;
  const double guaranteed = std::max(leaf.guaranteeMib, unit);
  const double capacity = use < guaranteed ? guaranteed : use + unit;
  const double share =
      std::max((competingUse + unit) / competingWeight, capacity * leaf.minUserShare);
  const double factor = leaf.userLimitFactor;
  const double cap = factor < 0 || leaf.guaranteeMib == 0 ? partition.dominantShare(leaf.max)
                                                          : guaranteed * factor;
  return roundedDown(roundedUp(std::min(share, cap), unit) * user.weight, unit);
}

Vector amountsAtShare(double shareMib, const Partition& partition) {
  Vector amounts = partition.total;
  for (size_t axis = 0; axis < amounts.width(); ++axis) {
    if (partition.mibPerUnit[axis] > 0) {
      const int64_t grain = partition.grainOf(axis);
      const double perGrain = partition.mibPerUnit[axis] * static_cast<double>(grain);
      amounts.set(axis, wholeUnits(shareMib, perGrain) * grain);
    }
  }
  return amounts;
}

}  // namespace

double userLimit(const UserShare& user, const Vector& extra) {
  const QueueShare& leaf = *user.leaf;
  const Partition& partition = *leaf.partition;
  return userLimitGiven(user, partition.dominantShare(leaf.used.plus(extra)),
                        partition.dominantShare(leaf.competingUse.plus(extra)),
                        leaf.competingUsers > 0 ? leaf.competingWeight : 1);
}

bool isOverUserLimit(const UserShare& user, const Vector& extra) {
  return user.leaf->limitsUsers && user.leaf->partition->dominantShare(user.used.plus(extra)) >
                                       userLimit(user, extra) + kSlack;
}

Obstacle checkLimits(const Ask& ask) {
  const Vector& need = ask.request->need;
  const UserShare& user = *ask.owner->user;
  const bool hasClaim = hasClaims(ask);
  Vector extra;
  if (const Hold* own = reservationOf(ask)) {
    extra.add(need, -own->count);
  }
  for (const QueueShare* level = user.leaf; level != nullptr; level = level->parent) {
    if (level->capped &&
        !need.fitsBeside(level->used.plus(extra).plus(level->claimed, hasClaim ? 0 : 1),
                         ask.containersAtOnce(), level->max)) {
      return {Cause::kQueueMax, level->queue};
    }
  }
  if (passesCap(ask, containersToAdd(ask))) {
    return {Cause::kUserCap};
  }
  // An ask with a claim was within its user's limit when the victims were chosen. Refusing it now
  // would have killed them for nothing.
  if (!hasClaim && isOverUserLimit(user, extra)) {
    return {Cause::kUserLimit, user.leaf->queue,
            user.leaf->partition->dominantShare(user.used.plus(extra)), userLimit(user, extra)};
  }
  return {};
}

Vector unusedIn(const Partition& partition) {
  return partition.root->max.plus(partition.root->reserved).without(partition.root->used);
}

int64_t mostWithinLimits(const UserShare& user, const Vector& need) {
  int64_t most = limits::kTasks;
  if (isCappedAndWaiting(user)) {
    const App& app = *user.backlog.shapes.begin()->second.begin()->second->root->owner->app;
    most = std::min(most, need.timesIn(roomWithinCap(app, Vector().plus(need, most))));
  }
  for (const QueueShare* level = user.leaf; level != nullptr; level = level->parent) {
    if (level->capped) {
      most = std::min(most, need.timesIn(level->max.without(level->used.plus(level->claimed))));
    }
  }
  return most;
}

double masterLimit(const QueueShare& leaf) {
  const double share = masterShareOf(leaf.rules, leaf.partition->label);
  const Partition& partition = *leaf.partition;
  if (share < 0) {
    return HUGE_VAL;
  }
  const double base = leaf.orderedBy == wire::Order::FIFO
                          ? std::max(leaf.guaranteeMib, partition.dominantShare(currentLimit(leaf)))
                          : partition.dominantShare(leaf.fairShare);
  return roundedUp(base * share, partition.smallestMib);
}

double masterLimit(const UserShare& user) {
  const QueueShare& leaf = *user.leaf;
  const double whole = masterLimit(leaf);
  if (!leaf.limitsUsers || std::isinf(whole)) {
    return whole;
  }
  const double part =
      std::max(leaf.minUserShare,
               1.0 / static_cast<double>(std::max<int64_t>(1, leaf.competingUsers))) *
      user.weight;
  const double factor = leaf.userLimitFactor;
  const double share = masterShareOf(leaf.rules, leaf.partition->label);
  const double own = factor < 0 ? whole * part : leaf.guaranteeMib * share * part * factor;
  return std::min(whole, roundedUp(own, leaf.partition->smallestMib));
}

int64_t wholeUnits(double shareMib, double mibPerUnit) {
  return static_cast<int64_t>((shareMib / mibPerUnit) + kSlack);
}

Vector reachableLimit(const UserShare& user) {
  const QueueShare& leaf = *user.leaf;
  const Partition& partition = *leaf.partition;
  const double own = partition.dominantShare(user.used);
  const double use = partition.dominantShare(leaf.used);
  const double competingUse =
      partition.dominantShare(leaf.competingUse.plus(user.used, user.competes ? 0 : 1));
  const double weight = leaf.competingWeight + (user.competes ? 0 : user.weight);
  const auto limitAt = [&](double reached) {
    return userLimitGiven(user, use + reached - own, competingUse + reached - own, weight);
  };
  double within = own;
  double beyond = own > limitAt(own) + kSlack ? own : partition.dominantShare(leaf.max) + 1;
  while (beyond - within > 0.5) {
    const double middle = (within + beyond) / 2;
    (middle > limitAt(middle) + kSlack ? beyond : within) = middle;
  }
  return amountsAtShare(limitAt(within), partition).cappedAt(leaf.max);
}

Vector headroom(const UserShare& user) {
  const QueueShare& leaf = *user.leaf;
  const Partition& partition = *leaf.partition;
  Vector room =
      currentLimit(leaf).without(leaf.used).cappedAt(partition.total.without(partition.root->used));
  if (leaf.limitsUsers) {
    room = room.cappedAt(amountsAtShare(userLimit(user, {}), partition).without(user.used));
  }
  room.set(kMemoryAxis, static_cast<int64_t>(roundedDown(static_cast<double>(room[kMemoryAxis]),
                                                         partition.smallestMib)));
  return room;
}

}  // namespace heddle::scheduler
