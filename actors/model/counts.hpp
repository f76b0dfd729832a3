#pragma once

#include <cstdint>

namespace heddle {

// Keeps no entry for a count of zero.
template <class Map, class Key>
void addTo(Map& counts, const Key& key, int64_t change) {
  counts[key] += change;
  if (counts[key] == 0) {
    counts.erase(key);
  }
}

}  // namespace heddle
