#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <utility>

namespace heddle {

// Follows a wall clock, but believes a jump only once it has lasted. Until then the time is known
// only within bounds, and each decision takes the bound from which nothing is lost. Times are
// milliseconds since 1970.
class TrustedClock {
public:
  static constexpr int64_t kSettleMs = 600'000;  // How long a jump must last.
  static constexpr int64_t kDriftMs = 10'000;    // A smaller step is no jump.
  static constexpr int64_t kRestartMs = 120'000;

  struct Reading {
    uint64_t certain;   // For deleting what is old. After a long stop, it waits for kSettleMs.
    uint64_t earliest;  // For refusing what has expired, which can be undone.
    uint64_t latest;    // For a time from which an age will be counted.

    // Whether `time` was recorded by a clock that has since come back from the future.
    [[nodiscard]] bool isBefore(uint64_t time) const {
      return latest <= certain + kDriftMs && time > latest + kDriftMs;
    }

    // Likewise, but also true of a big jump soon after a restart. The bounds are then apart by as
    // long as the stored time was stale, so `isBefore` says nothing.
    [[nodiscard]] bool isPostdated(uint64_t time) const {
      return isBefore(time) || (latest <= certain + kSettleMs && time > latest + kSettleMs);
    }
  };

  // `lastKnown` is what `known` gave in an earlier life, or zero. A long stop since then cannot be
  // told from a jump.
  explicit TrustedClock(uint64_t wall, uint64_t lastKnown = 0)
      : expected_(std::max(wall, lastKnown)),
        unconfirmedMs_(lastKnown != 0 && wall > lastKnown + kRestartMs ? wall - lastKnown : 0) {}

  // `elapsedMs` comes from a clock that cannot be set.
  void advance(uint64_t elapsedMs, uint64_t wall) {
    expected_ += elapsedMs;
    const auto offsetMs = static_cast<int64_t>(wall - expected_);
    const bool jumped = std::abs(offsetMs - std::exchange(offsetMs_, offsetMs)) > kDriftMs;
    steadyMs_ = jumped ? 0 : steadyMs_ + elapsedMs;
    if (steadyMs_ >= kSettleMs) {
      unconfirmedMs_ = 0;
    }
    if (steadyMs_ >= kSettleMs || std::abs(offsetMs) <= kDriftMs) {
      expected_ = wall;
      offsetMs_ = 0;
    }
  }

  [[nodiscard]] uint64_t known() const { return expected_ - unconfirmedMs_; }
  [[nodiscard]] Reading read(uint64_t wall) const {
    // Between two calls of `advance`, the wall clock is the more exact.
    const bool agrees = std::abs(static_cast<int64_t>(wall - expected_)) <= kDriftMs;
    const uint64_t expected = agrees ? wall : expected_;
    return {.certain = std::min(wall, expected - unconfirmedMs_),
            .earliest = std::min(wall, expected),
            .latest = std::max(wall, expected - unconfirmedMs_)};
  }

private:
  uint64_t expected_;       // What the wall clock would say, had it not jumped.
  uint64_t unconfirmedMs_;  // The part of that which was taken on trust at the start.
  int64_t offsetMs_ = 0;    // Of the wall clock from `expected_`, at the last look.
  uint64_t steadyMs_ = 0;   // Since the last jump.
};

}  // namespace heddle
