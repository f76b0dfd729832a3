#pragma once

#include <cstddef>

// In a large cluster nearly all that an event touches is in main memory, and waiting for many loads
// at once costs little more than waiting for one. These start such loads, and change nothing.
namespace heddle::scheduler {

// GCC takes a function that only prefetches for a pure one, and drops the calls to it.
inline void keepPrefetches() {
  asm volatile("");
}

inline void prefetchLine(const void* address) {
  __builtin_prefetch(address);
  keepPrefetches();
}

// Prefetches a row up to the field at `cold`. In each table, what placement reads comes first.
inline void prefetchUpTo(const void* row, const void* cold) {
  constexpr size_t kLine = 64;
  const char* const last = static_cast<const char*>(cold) - 1;
  for (const char* byte = static_cast<const char*>(row); byte < last; byte += kLine) {
    prefetchLine(byte);
  }
  prefetchLine(last);
}

// Flattened, because GCC would drop a call to Abseil's own function for the same reason.
template <class Table, class Key>
[[gnu::flatten]] void prefetchKey(const Table& table, const Key& key) {
  table.prefetch(key);
  keepPrefetches();
}

template <class Row>
void prefetchAll(const Row* row) {
  prefetchUpTo(row, row + 1);
}

}  // namespace heddle::scheduler
