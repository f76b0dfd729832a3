#pragma once

#include <cstdint>

#include "actors/model/task_numbers.hpp"

namespace heddle {

// The tasks of a batch that its owner has cancelled. Positions are among all of the batch's tasks,
// and so in the order of issue. No call costs more because many tasks are cancelled.
class CancelledTasks {
public:
  CancelledTasks() = default;
  explicit CancelledTasks(wire::BatchSpec::Reader batch);

  [[nodiscard]] bool empty() const { return cancelled_.empty(); }
  [[nodiscard]] bool contains(uint32_t number) const { return cancelled_.contains(number); }
  // Of any task of the batch. Some task must be cancelled.
  [[nodiscard]] uint32_t positionOf(uint32_t number) const { return all_.countBelow(number); }
  // How many are at this position or later.
  [[nodiscard]] uint32_t countFrom(uint32_t position) const;
  // How many follow one another from this position on, with no other task between.
  [[nodiscard]] uint32_t inARowFrom(uint32_t position) const;

private:
  TaskNumbers cancelled_;
  TaskNumbers all_;  // It includes those. Empty if they are.
};

}  // namespace heddle
