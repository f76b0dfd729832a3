#pragma once

#include "actors/scheduler/state/tables.hpp"

// Whose turn it is. Every change in use or demand is carried up through the tournament trees of
// asks, applications, users and queues, so choosing the next ask scans none of them.
namespace heddle::scheduler {

// The first ask in turn that is not blocked, if any.
Ask* nextAsk(const Partition& partition);

// What `used` counts for in a ranking by `order`, in MiB.
double loadOf(const Vector& used, wire::Order order, const Partition& partition);

Rank rankOf(const QueueShare& share);
Rank rankOf(const AppShare& share);

// Each updates its argument's entry in its tournament tree, and the entries of all above it.
void rerank(Ask& ask);
void rerank(AppShare& share);
void rerank(UserShare& user);
void rerank(QueueShare& share);

}  // namespace heddle::scheduler
