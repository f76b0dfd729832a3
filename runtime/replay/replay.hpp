#pragma once

#include <functional>

#include "runtime/replay/tally.hpp"
#include "schema/config.capnp.h"

namespace heddle::replay {

// Runs a workload through the scheduler in virtual time. `progress` hears what share of it is done.
Outcome run(const Workload& workload, wire::Policy::Reader policy,
            const std::function<void(double)>& progress);

}  // namespace heddle::replay
