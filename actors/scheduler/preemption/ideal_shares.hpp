#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "actors/scheduler/state/tables.hpp"

namespace heddle::scheduler {

// One queue's figures for a round of preemption.
struct QueueTotals {
  Vector used;     // By containers: reservations do not count here.
  Vector pending;  // What waits, cut to its users' limits.
  Vector guarantee;
  Vector unpreemptable;  // Use over its guarantee, but in queues that may not be preempted.
  Vector ideal;
};

using TotalsByQueue = absl::node_hash_map<const QueueShare*, QueueTotals>;

// What each leaf's asks come to, cut to its users' limits.
using Demand = absl::flat_hash_map<const QueueShare*, Vector>;

// `pending`, scaled down to what the user's limit still allows.
Vector withinUserLimit(const UserShare& user, const Vector& pending);

// What each queue of a partition would have if containers could be moved freely.
TotalsByQueue idealShares(const Partition& partition, const Demand& demand,
                          wire::Preemption::Reader settings);

}  // namespace heddle::scheduler
