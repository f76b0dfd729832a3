#pragma once

#include "actors/scheduler/engine.hpp"

namespace heddle::replay {

// Says when the scheduler's next tick is. Ticks fall on whole seconds, and those at which nothing
// could happen are left out, so that a replay costs what happens in it and not how long it lasts.
class Pacer {
public:
  explicit Pacer(const scheduler::Engine& engine) : engine_(engine) {}

  [[nodiscard]] scheduler::Millis next() const { return next_; }

  void noteChange();
  void noteTick();

private:
  [[nodiscard]] scheduler::Millis firstTickFrom(scheduler::Millis time) const;
  [[nodiscard]] scheduler::Millis nextDeadline() const;

  const scheduler::Engine& engine_;
  scheduler::Millis next_ = scheduler::kNever;
  scheduler::Millis lastTick_ = -1;
  scheduler::Millis lastEvent_ = 0;
  scheduler::Millis lastChange_ = 0;  // An event, or a deadline.
};

}  // namespace heddle::replay
