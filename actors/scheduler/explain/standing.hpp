#pragma once

#include <string>
#include <vector>

#include "actors/scheduler/state/tables.hpp"

// Where users stand with each other, for `why` and for reports. Both scan a leaf's applications.
namespace heddle::scheduler {

// Those who wait and are not at a limit, the next to be served first. Empty unless the leaf is
// ordered by users.
std::vector<const UserShare*> usersInTurn(const QueueShare& leaf);

// Parts of the partition, from 0 to 1.
double presentShareOf(const UserShare& user);
double pastShareOf(const PastUse* past, const Partition& partition);

// Clauses to end an explanation with, each after "; ". Empty if the ask competes with no other
// user.
std::string describeStanding(const Ask& ask);

}  // namespace heddle::scheduler
