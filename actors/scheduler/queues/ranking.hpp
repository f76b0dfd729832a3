#pragma once

#include "actors/scheduler/state/tables.hpp"

// Whose turn it is. Every change to use or demand is carried up the tree of lines, and an
// ask that cannot be placed is kept out of them until something changes, so no step scans those who
// wait.
namespace heddle::scheduler {

// The next ask worth trying, if any.
Ask* nextAsk(const Partition& partition);

double loadOf(const Vector& used, wire::Order order, const Partition& partition);
Rank rankOf(const Share& share);
Rank rankOf(const AppShare& share);

// Each states its subject's place in line again, and that of all above it.
void refresh(Ask& ask);
void refresh(AppShare& share);
void refresh(UserShare& user);
void refresh(Share& share);

// Puts an ask in line or takes it out, as its count and its application now require.
void enterOrLeave(Ask& ask);

// Adds to an application's use, and to its user's and queues'. A negative charge opens their gates.
void charge(AppShare& share, const Vector& amount, int64_t times);

// Sets aside this ask's shape, or if it has no bit of its own, the ask alone.
void block(Gate& gate, Ask& ask);
void sleepIn(Sleepers& sleepers, Ask& ask);
void watchFrom(Sleepers& sleepers, Ask& ask);
void wake(Ask& ask);
void retryPlaces(Ask& ask);  // Wakes it, and has it look at its hosts and racks again.
void blockUser(UserShare& user);

// This node has more room than it had.
void announceRoom(Node& node);

// For when limits or shares have changed: everything is tried again.
void reopenAll(Partition& partition);

}  // namespace heddle::scheduler
