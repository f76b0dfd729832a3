#pragma once

#include <vector>

#include "actors/appmaster/ask_table.hpp"
#include "actors/scheduler/engine.hpp"
#include "runtime/replay/workload.hpp"

namespace heddle::replay {

// The tasks of one batch that want a container, in the same ask table as a real master's.
class Backlog {
public:
  struct Task {
    Millis duration = 0;
    Millis since = 0;  // When it began to wait, moved later by the length of each preempted run.
    const scheduler::Node* host = nullptr;  // The one that it prefers.
  };

  explicit Backlog(const Owned<wire::Ask>& ask)
      : size_(Resources::from(ask->getSize())),
        isGang_(ask->getGang()),
        isMaster_(ask->getForMaster()),
        asks_(ask) {}

  [[nodiscard]] const Resources& size() const { return size_; }
  [[nodiscard]] bool isGang() const { return isGang_; }
  [[nodiscard]] bool isMaster() const { return isMaster_; }
  RequestAsks& asks() { return asks_; }

  void add(const Task& task, uint32_t count) {
    std::vector<AskLocation> preferred;
    if (task.host != nullptr) {
      preferred = {AskLocation::host(task.host->name), AskLocation::rack(task.host->rack->name)};
    }
    asks_.addTasks((rankOf(task.host) << kIndexBits) | tasks_.size(), std::move(preferred), count);
    tasks_.push_back(task);
  }

  // The scheduler hears of every change at once, so no grant is surplus.
  Task take(const scheduler::Node& node) {
    return tasks_[asks_.match({node.name, node.rack->name}).value() % (1U << kIndexBits)];
  }

private:
  // A ticket is a rank and then an index into `tasks_`. Among tasks that suit a grant equally, it
  // goes to the first by rack, host and arrival.
  static constexpr int kIndexBits = 28;
  static constexpr int kNodeBits = 18;
  static_assert(2 * kMostContainers < 1 << kIndexBits, "each preempted run takes an index too");
  static_assert(kMostNodes < 1 << kNodeBits);

  static uint64_t rankOf(const scheduler::Node* host) {
    return host == nullptr ? 0 : (uint64_t{host->rack->number} << kNodeBits) | host->number;
  }

  Resources size_;
  bool isGang_;
  bool isMaster_;
  RequestAsks asks_;
  std::vector<Task> tasks_;
};

}  // namespace heddle::replay
