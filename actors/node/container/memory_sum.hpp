#pragma once

#include <chrono>
#include <cmath>
#include <cstdint>
#include <optional>

#include "actors/model/limits.hpp"
#include "actors/node/container/driver.hpp"

namespace heddle::node {

// A container's memory over time. Each sample stands for the time since the one before.
class MemorySum {
public:
  explicit MemorySum(Instant start) : sampledAt_(start) {}

  void add(uint64_t bytes, Instant now) {
    mibMs_ += mibMsUntil(bytes, now);
    sampledAt_ = now;
    lastBytes_ = bytes;
  }

  // The last sample also stands for the rest of the time. If there was none, the peak does.
  [[nodiscard]] uint64_t totalMibMs(uint64_t peakBytes, Instant end) const {
    return static_cast<uint64_t>(
        std::round(mibMs_ + mibMsUntil(lastBytes_.value_or(peakBytes), end)));
  }

private:
  [[nodiscard]] double mibMsUntil(uint64_t bytes, Instant until) const {
    return static_cast<double>(bytes) / static_cast<double>(limits::kMib) *
           std::chrono::duration<double, std::milli>(until - sampledAt_).count();
  }

  Instant sampledAt_;
  std::optional<uint64_t> lastBytes_;
  double mibMs_ = 0;
};

}  // namespace heddle::node
