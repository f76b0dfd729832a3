#pragma once

#include "actors/scheduler/state/tables.hpp"

// What a user is due of a leaf, when others want it too. Both take constant time.
namespace heddle::scheduler {

// As a dominant share: the leaf's guarantee, or its use if that is more, divided by weight among
// the users who have applications in it.
double dueMibOf(const UserShare& user);

// Whether the user's containers and reservations come to less than that.
bool isUnderDue(const UserShare& user);

}  // namespace heddle::scheduler
