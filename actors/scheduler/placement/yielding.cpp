#include "actors/scheduler/placement/yielding.hpp"

#include <algorithm>

#include "actors/model/limits.hpp"
#include "actors/scheduler/queues/user_due.hpp"
#include "actors/scheduler/state/node_gpus.hpp"

namespace heddle::scheduler {
namespace {

constexpr double kDueRounding = 1e-6;

// Priorities are compared only within a queue.
bool passesByPriority(const Hold& reservation, const Ask& ask) {
  const Ask& holder = *reservation.ask;
  return &leafOf(holder) == &leafOf(ask) &&
         holder.owner->app->precedence > ask.owner->app->precedence;
}

}  // namespace

Millis maxDelayOf(wire::Policy::Reader policy) {
  return static_cast<Millis>(std::min(policy.getBackfill().getMaxDelayMs(), limits::kTimeLimitMs));
}

Millis recentUntil(const Allocation& allocation, const Hold& reservation) {
  return allocation.startedAt + ((allocation.startedAt - reservation.ask->reservingSince) / 3);
}

double Yielding::dueOf(const QueueShare& share) {
  const Partition& partition = *share.partition;
  if (share.parent == nullptr) {
    return partition.dominantShare(partition.total);
  }
  if (!dues_.contains(&share)) {
    const double whole = dueOf(*share.parent);
    const auto siblings = childrenOf(*share.parent);
    double busy = 0;
    for (const QueueShare* each : siblings) {
      busy += each->queue->apps > 0 ? partition.dominantShare(guaranteeOf(*each)) : 0;
    }
    for (const QueueShare* each : siblings) {
      const double own = partition.dominantShare(guaranteeOf(*each));
      dues_[each] = std::min(partition.dominantShare(each->max),
                             busy > 0 ? own * std::max(1.0, whole / busy) : own);
    }
  }
  return dues_.at(&share);
}

bool Yielding::isUserPastDue(const Hold& reservation) {
  const UserShare& holder = *reservation.ask->owner->user;
  return holder.leaf->order != wire::Order::FIFO &&
         holder.leaf->partition->dominantShare(holder.used) > dueMibOf(holder) + kDueRounding;
}

bool Yielding::isQueuePastDue(const Hold& reservation) {
  const QueueShare& leaf = leafOf(*reservation.ask);
  return leaf.partition->dominantShare(leaf.used) > dueOf(leaf) + kDueRounding;
}

bool Yielding::isPastDue(const Hold& reservation) {
  return isUserPastDue(reservation) || isQueuePastDue(reservation);
}

bool Yielding::owes(const Hold& reservation, const UserShare& user) {
  const QueueShare& leaf = *user.leaf;
  if (&leaf == &leafOf(*reservation.ask)) {
    return isUserPastDue(reservation) && isUnderDue(user);
  }
  return isQueuePastDue(reservation) &&
         leaf.partition->dominantShare(leaf.used.without(leaf.reserved)) <
             dueOf(leaf) - kDueRounding;
}

bool Yielding::owes(const Hold& reservation, const Ask& ask) {
  return !passesByPriority(reservation, ask) && owes(reservation, *ask.owner->user);
}

bool Yielding::yieldsTo(const Hold& reservation, const Ask& ask) {
  return !passesByPriority(reservation, ask) && yieldsTo(reservation, *ask.owner->user);
}

bool Yielding::yieldsToQueues(const Hold& reservation) {
  const int64_t yieldFor = policy_.getBackfill().getYieldForMs();
  return (yieldFor < 0 || now_ - reservation.ask->reservingSince < yieldFor) &&
         isQueuePastDue(reservation);
}

bool Yielding::yieldsTo(const Hold& reservation, const UserShare& user) {
  return owes(reservation, user) &&
         ((user.leaf != &leafOf(*reservation.ask) && yieldsToQueues(reservation)) ||
          !hasTurn(reservation));
}

bool Yielding::staysWithinDue(const UserShare& user, const Vector& more, const Hold& reservation) {
  const QueueShare& leaf = *user.leaf;
  const auto withAsk = [&](const Vector& used) {
    return leaf.partition->dominantShare(used.plus(more));
  };
  return &leaf == &leafOf(*reservation.ask) ? withAsk(user.used) <= dueMibOf(user) + kDueRounding
                                            : withAsk(leaf.used) <= dueOf(leaf) + kDueRounding;
}

bool Yielding::hasTurn(const Hold& reservation) {
  const auto [entry, isNew] = turns_.try_emplace(reservation.ask);
  if (isNew) {
    const Millis soon = now_ + maxDelayOf(policy_);
    entry->second = std::ranges::all_of(reservation.parts, [&](const Hold::Part& part) {
      const auto stays = [&](const Allocation& each) {
        return each.startedAt <= reservation.ask->reservingSince ||
               (each.endsBy > soon && now_ > recentUntil(each, reservation));
      };
      Vector staying;
      for (const Allocation* each : part.node->allocations) {
        staying.add(each->request->need, stays(*each) ? 1 : 0);
      }
      const Request& request = *reservation.ask->request;
      return request.need.fitsBeside(staying, part.count, part.node->capacity) &&
             gpuSeatsBeside(*part.node, request.gpus, stays) >= part.count;
    });
  }
  return entry->second;
}

}  // namespace heddle::scheduler
