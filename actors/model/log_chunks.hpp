#pragma once

#include <algorithm>

#include "actors/model/limits.hpp"

// How a container's log is cut up, which nodes and their readers must agree on.
namespace heddle {

// A log is stored, and dropped, in parts of this size, and no chunk spans two.
constexpr uint64_t kLogPartBytes = limits::kMib;

// A chunk from `offset` that ends sooner than this holds all that there is so far.
constexpr uint64_t endOfLogChunkAt(uint64_t offset) {
  return std::min(offset + limits::kChunkBytes, (offset / kLogPartBytes + 1) * kLogPartBytes);
}

}  // namespace heddle
