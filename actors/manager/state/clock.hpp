#pragma once

#include <string>

#include "actors/core/trusted_clock.hpp"
#include "actors/manager/state/journal.hpp"
#include "actors/model/store_keys.hpp"

namespace heddle::manager {

// The manager's time. It is stored now and then, so that a manager which starts while the wall
// clock is wrong does not believe it.
class Clock {
public:
  Clock(const Context& context, Journal& journal, uint64_t lastKnown)
      : context_(context), journal_(journal), trusted_(context.now(), lastKnown) {}

  // For records only. Decisions use `bounds`.
  [[nodiscard]] uint64_t now() const { return context_.now(); }
  [[nodiscard]] TrustedClock::Reading bounds() const { return trusted_.read(now()); }

  void tick() {
    trusted_.advance(std::chrono::milliseconds(kTick).count(), now());
    if (++ticks_ % kTicksPerWrite == 0) {
      journal_.put(keys::kClock, [&](auto out) { out.setMark(std::to_string(trusted_.known())); });
    }
  }

private:
  static constexpr int kTicksPerWrite = 60;

  const Context& context_;
  Journal& journal_;
  TrustedClock trusted_;
  uint64_t ticks_ = 0;
};

}  // namespace heddle::manager
