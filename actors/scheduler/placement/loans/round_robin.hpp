#pragma once

#include <functional>

#include <absl/container/flat_hash_map.h>

#include "actors/scheduler/state/tables.hpp"
#include "schema/config.capnp.h"

namespace heddle::scheduler {

// Shares out space that the tournament trees do not count, because it is borrowed or only claimed.
struct RoundRobin {
  using Held = absl::flat_hash_map<const AppShare*, Vector>;

  const Partition& scale;           // In which dominant shares are measured.
  Held held;                        // What counts against each application so far.
  std::function<bool(Ask&)> serve;  // Finds room for the ask's next container, or its gang.
  wire::Policy::Reader policy;
  Millis now;

  // Offers `serve` the partition's waiting asks, until it has declined each, or one that stands for
  // its cohort. The leaf that holds least for its guarantee goes first, and within it the leaf's
  // order applies. Returns how many steps that took.
  [[nodiscard]] size_t run(Partition& partition) const;
};

// How long a pass of so many steps puts off the next, so that such passes leave placement its time.
Millis pauseAfterPass(size_t steps);

}  // namespace heddle::scheduler
