#pragma once

#include <string_view>
#include <tuple>

#include "actors/scheduler/state/tables.hpp"

// Whose turn it is. Every change in use or demand is carried up through the tournament trees of
// asks, applications, users and queues, so choosing the next ask scans none of them.
namespace heddle::scheduler {

// The first ask in turn that is not blocked, if any.
Ask* nextAsk(const Partition& partition);

// What `used` counts for in a ranking by `order`, in MiB.
double loadOf(const Vector& used, wire::Order order, const Partition& partition);

// What a user has now and has had on average, over their weight, in MiB.
double standingOf(const UserShare& user);

// A queue among its siblings, and an application among those of its user.
Rank rankOf(const QueueShare& share);
Rank rankOf(const AppShare& share);

// A user among the leaf's users, given the rank of the application that they would have served.
Rank rankOf(const UserShare& user, const Rank& ofApp);

// An application among all of its leaf's, if every one had something to place. Lower goes first.
std::tuple<Rank, std::string_view, Rank> turnInLeaf(const AppShare& share);

// Brings the past use of a queue that has one up to date. A user's follows their rank.
void notePastUse(QueueShare& share);

// Each updates its argument's entry in its tournament tree, and the entries of all above it.
void rerank(Ask& ask);
void rerank(AppShare& share);
void rerank(UserShare& user);
void rerank(QueueShare& share);

}  // namespace heddle::scheduler
