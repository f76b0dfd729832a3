#pragma once

#include <vector>

#include "actors/appmaster/ask_table.hpp"
#include "actors/scheduler/engine.hpp"
#include "runtime/replay/workload.hpp"

namespace heddle::replay {

// The tasks of one batch that want a container, asked for and matched as a real master's are.
class Backlog {
public:
  struct Task {
    Millis duration = 0;
    Millis since = 0;  // When it began to wait, not counting the time of runs that were preempted.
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
    asks_.addTasks(tasks_.size(), std::move(preferred), count);
    tasks_.push_back(task);
  }

  // The scheduler hears of every change at once, so no grant is surplus.
  Task take(const scheduler::Node& node) {
    return tasks_[asks_.match({node.name, node.rack->name}).value()];
  }

private:
  Resources size_;
  bool isGang_;
  bool isMaster_;
  RequestAsks asks_;
  std::vector<Task> tasks_;  // By ticket.
};

}  // namespace heddle::replay
