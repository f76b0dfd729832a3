#pragma once

#include <cstdint>

// Usage is kept by days in UTC, which are counted from 1970.
namespace heddle {

constexpr uint64_t kDayMs = 86'400'000;

constexpr uint32_t dayOf(uint64_t ms) {
  return static_cast<uint32_t>(ms / kDayMs);
}

constexpr uint64_t endOfDay(uint32_t day) {
  return (uint64_t{day} + 1) * kDayMs;
}

}  // namespace heddle
