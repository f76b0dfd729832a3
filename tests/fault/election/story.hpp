#pragma once

#include <cstdint>

namespace heddle::explorer {

// Takes a few managers through the faults of an election. Throws Error if a promise is broken.
void exploreElection(uint64_t seed, bool trace);

}  // namespace heddle::explorer
