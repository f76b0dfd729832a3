#pragma once

#include <vector>

#include "actors/scheduler/placement/ledger.hpp"

namespace heddle::scheduler {

// Gives a new time limit (zero: none) to a batch's containers, or to a managed master's, and
// returns them. An extension goes only so far as it delays no other application's reservation. That
// holds however a container came to be on its node, so a restart need not remember any backfill.
std::vector<const Allocation*> changeTimeLimit(App& app, int64_t timeLimitMs);

}  // namespace heddle::scheduler
