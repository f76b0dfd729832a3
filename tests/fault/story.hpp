#pragma once

#include <cstdint>

namespace heddle::explorer {

// Runs one seed from start to rest. Throws at the first promise that is broken.
void explore(uint64_t seed, bool trace);

}  // namespace heddle::explorer
