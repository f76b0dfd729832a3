#pragma once

#include "actors/scheduler/state/tables.hpp"
#include "schema/config.capnp.h"

// The moments at which time alone may give a tick something to do.
namespace heddle::scheduler {

// The first after `after` at which a reservation's turn may end, or a queue's reclaim_after ends.
Millis nextDeadlineIn(const Partition& partition, Millis after);

// For a partition in which a whole tick has just changed nothing: until when the next would do the
// same. It may be `now`.
Millis settledUntil(const Partition& partition, wire::Policy::Reader policy, Millis now);

}  // namespace heddle::scheduler
