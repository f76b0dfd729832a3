#pragma once

#include <memory>

#include <absl/container/flat_hash_map.h>

#include "actors/scheduler/engine.hpp"

namespace heddle::replay {

// Says when the scheduler's next tick is. Ticks fall on whole seconds, and those at which nothing
// could happen are left out, so that a replay costs what happens in it and not how long it lasts.
class Pacer {
public:
  explicit Pacer(const scheduler::Engine& engine) : engine_(engine) {}

  [[nodiscard]] scheduler::Millis next() const { return next_; }

  // For when an ask has been stated or served, which may begin a wait for a nearer node.
  void noteChangeOf(const scheduler::App& app, const scheduler::AskKey& key);
  void noteChange();
  void noteTick();

private:
  [[nodiscard]] scheduler::Millis firstTickFrom(scheduler::Millis time) const;
  [[nodiscard]] scheduler::Millis nextDeadline();

  const scheduler::Engine& engine_;
  scheduler::Millis next_ = scheduler::kNever;
  scheduler::Millis lastTick_ = -1;
  scheduler::Millis lastEvent_ = 0;
  scheduler::Millis lastChange_ = 0;  // An event, or a deadline.
  // Includes every ask that may be waiting for a nearer node.
  absl::flat_hash_map<const scheduler::Ask*, std::weak_ptr<scheduler::Ask>> choosy_;
};

}  // namespace heddle::replay
