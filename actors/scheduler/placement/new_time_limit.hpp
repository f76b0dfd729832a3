#pragma once

#include <vector>

#include "actors/scheduler/placement/ledger.hpp"

namespace heddle::scheduler {

// Gives a new time limit (zero: none) to a batch's containers, or to a managed master's, and
// returns them. An extension goes only so far as it delays no other application's reservation.
// If that one's start is unknown, what it lent to short work is extended only to `lentUntil`.
//
// A restart forgets reservations, and a full cluster does not make them again. So a container from
// before this `epoch` may not delay any of the `waiting` asks that it could have overtaken, either.
std::vector<const Allocation*> changeTimeLimit(App& app, int64_t timeLimitMs, uint32_t epoch,
                                               Millis lentUntil, const std::vector<Ask*>& waiting);

}  // namespace heddle::scheduler
