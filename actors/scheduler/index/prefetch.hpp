#pragma once

#include <span>

// In a large cluster nearly all that an event touches is in main memory, and waiting for many loads
// at once costs little more than waiting for one. These start such loads, and change nothing.
namespace heddle::scheduler {

struct Allocation;
struct Node;

// GCC takes a function that only prefetches for a pure one, and drops the calls to it.
inline void keepPrefetches() {
  asm volatile("");
}

inline void prefetchLine(const void* address) {
  __builtin_prefetch(address);
  keepPrefetches();
}

// The fields that a placement reads come first in each table, up to `cold`.
inline void prefetchUpTo(const void* row, const void* cold) {
  constexpr size_t kLine = 64;
  const char* const last = static_cast<const char*>(cold) - 1;
  for (const char* byte = static_cast<const char*>(row); byte < last; byte += kLine) {
    prefetchLine(byte);
  }
  prefetchLine(last);
}

// Flattened, or Abseil's own function would be dropped.
template <class Table, class Key>
[[gnu::flatten]] void prefetchKey(const Table& table, const Key& key) {
  table.prefetch(key);
  keepPrefetches();
}

template <class Row>
void prefetchAll(const Row* row) {
  prefetchUpTo(row, row + 1);
}

// What a container that comes or goes there will touch.
void prefetchAround(const Node& node);

// What freeing these will touch, and placing their applications' next containers.
void prefetchAround(std::span<const Allocation* const> allocations);

}  // namespace heddle::scheduler
