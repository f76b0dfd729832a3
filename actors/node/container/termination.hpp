#pragma once

#include "actors/core/transitions.hpp"
#include "actors/node/container/driver.hpp"

namespace heddle::node {

// Between SIGTERM and SIGKILL, when the node itself stops a container.
constexpr std::chrono::seconds kDefaultGrace{5};

// How long processes may outlive SIGKILL before they are reported.
constexpr std::chrono::seconds kStuckTime{5};

enum class TerminationState : uint8_t { kIdle, kInGrace, kKilling, kStuck };
enum class TerminationEvent : uint8_t { kBegun, kGraceOver, kKillOutlived };

inline constexpr auto kTerminationTransitions =
    std::to_array<Transition<TerminationState, TerminationEvent>>({
        {TerminationState::kIdle, TerminationEvent::kBegun, TerminationState::kInGrace},
        {TerminationState::kInGrace, TerminationEvent::kGraceOver, TerminationState::kKilling},
        {TerminationState::kKilling, TerminationEvent::kKillOutlived, TerminationState::kStuck},
    });

// Gets rid of a container's processes: SIGTERM, and after a grace SIGKILL until none is left.
class Termination {
public:
  // A later call can only shorten the grace. With no grace, there is no SIGTERM.
  void begin(ContainerDriver& driver, std::chrono::milliseconds grace);

  // Tells the keeper, in a copy of `started`, if the processes are stuck.
  void onTimer(ContainerDriver& driver, const Report& started);
  [[nodiscard]] Instant nextTimer() const { return due_; }

  [[nodiscard]] bool stuck() const { return state_ == TerminationState::kStuck; }

private:
  TerminationState state_ = TerminationState::kIdle;
  Instant due_ = kNever;
  Instant stuckAt_ = kNever;
};

// Tells a keeper which of a container's processes have outlived SIGKILL.
Message stuckNotice(const Report& started, const std::vector<ProcessInfo>& survivors);

}  // namespace heddle::node
