#pragma once

#include "apps/demandspike/basics.hpp"

namespace demandspike {

// When another connection may be opened. Handshakes delay replies, which makes more requests wait,
// which would start more handshakes: unchecked, a hiccup becomes a storm.
class OpeningAllowance {
public:
  // Only a few handshakes run at once, or more if the server is far away and they mostly wait.
  explicit OpeningAllowance(Time roundTrip)
      : most_(std::min<int64_t>(4 + (roundTrip / 100us), 256)) {}

  bool take(Time now) {
    if (now >= renewsAt_) {  // Stuck openings stop counting, after ever longer waits.
      patience_ = left_ == 0 ? std::min<Time>(2 * patience_, 1s) : kLeastPatience;
      left_ = most_;
      renewsAt_ = now + (reuseWorks_ ? patience_ : 1ns);
    }
    const bool allowed = left_ > 0 && !resting(now);
    left_ -= allowed ? 1 : 0;
    return allowed;
  }

  // An opening has succeeded or failed.
  void giveBack() {
    left_ = std::min(left_ + 1, most_);
    patience_ = kLeastPatience;
  }

  // When `take` is worth trying again, after it has refused.
  [[nodiscard]] Time retryAt(Time now) const {
    return resting(now) ? std::min(restsUntil_, quickUntil_) : renewsAt_;
  }

  // While the open connections answer quickly, handshakes get a third of the worker's time.
  void noteHandshake(Time began, Time now) {
    restsUntil_ = std::clamp(restsUntil_, now, now + kQuick) + (2 * std::min(now - began, kQuick));
  }

  void noteReply(Time began, Time now, bool keptAlive) {
    reuseWorks_ = keptAlive;
    quickUntil_ = keptAlive && now - began < kQuick ? now + kQuick : quickUntil_;
  }

  [[nodiscard]] bool resting(Time now) const { return now < std::min(restsUntil_, quickUntil_); }

private:
  static constexpr Time kLeastPatience = 5ms;
  static constexpr Time kQuick = 25ms;

  int64_t most_;
  int64_t left_ = 0;
  bool reuseWorks_ = true;  // Otherwise holding a connection back would gain nothing.
  Time patience_ = kLeastPatience;
  Time renewsAt_ = Time::min();
  Time restsUntil_ = Time::min();
  Time quickUntil_ = Time::min();
};

}  // namespace demandspike
