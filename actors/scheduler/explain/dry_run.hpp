#pragma once

#include <deque>

#include "actors/model/message.hpp"
#include "actors/scheduler/explain/explain.hpp"

namespace heddle::scheduler {

// Where these asks would go now, or why not. They are submitted to a copy of the engine, so the
// answer is the scheduler's own and nothing is changed.
Explanation tryAsks(const Engine& engine, wire::DryRun::Reader trial);

// Dry runs that wait to be answered. Each costs time in proportion to the cluster's size, so they
// are spaced out in that proportion, and users take turns.
class DryRunQueue {
public:
  void add(const Message& question);
  [[nodiscard]] bool empty() const { return byUser_.empty(); }

  // The next one, unless it is too soon.
  std::optional<Message> take(const Engine& engine);

private:
  std::map<std::string, std::deque<Message>> byUser_;
  std::string lastUser_;
  Millis notBefore_ = 0;
};

}  // namespace heddle::scheduler
