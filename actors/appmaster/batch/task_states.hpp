#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "actors/core/transitions.hpp"
#include "schema/model.capnp.h"

namespace heddle {

enum class TaskEvent : uint8_t {
  kStarted,
  kRetried,  // Its run ended, and it is to run again.
  kSucceeded,
  kFailed,   // Its last try failed, or the retry that it waited for was taken away.
  kStopped,  // It was cancelled, or its application or its gang ended first.
};

// The life of a batch's task. The batch master takes each step, and has the manager store it. The
// manager stops the tasks that are still open when their application ends.
inline constexpr auto kTaskTransitions = std::to_array<Transition<wire::TaskState, TaskEvent>>({
    {wire::TaskState::PENDING, TaskEvent::kStarted, wire::TaskState::RUNNING},
    {wire::TaskState::PENDING, TaskEvent::kFailed, wire::TaskState::FAILED},
    {wire::TaskState::PENDING, TaskEvent::kStopped, wire::TaskState::STOPPED},
    {wire::TaskState::RUNNING, TaskEvent::kRetried, wire::TaskState::PENDING},
    {wire::TaskState::RUNNING, TaskEvent::kSucceeded, wire::TaskState::SUCCEEDED},
    {wire::TaskState::RUNNING, TaskEvent::kFailed, wire::TaskState::FAILED},
    {wire::TaskState::RUNNING, TaskEvent::kStopped, wire::TaskState::STOPPED},
});

inline void advanceTask(wire::Task::Builder task, TaskEvent event) {
  wire::TaskState state = task.getState();
  advance(kTaskTransitions, state, event);
  task.setState(state);
  task.setRetryAt(0);
}

}  // namespace heddle
