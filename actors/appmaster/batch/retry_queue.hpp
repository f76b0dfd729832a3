#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "actors/core/actor.hpp"
#include "actors/model/owned.hpp"
#include "actors/policy/sizes/memory_range.hpp"
#include "schema/model.capnp.h"

namespace heddle {

// While so many tasks back off or wait for more memory, no new one starts. Otherwise a huge batch
// in which all fail would come to be open, and in memory, as a whole.
constexpr size_t kMostBackingOff = 10'000;

// How long a task backs off after so many failures: not at all, then 1 s, 2 s, 4 s, up to a minute.
std::chrono::seconds backOffAfter(uint32_t failures);

// A batch's tasks that are to run again. Each is ready, or still backs off. The ready ones are kept
// by their raised memory, which is zero for those that need no more than a new task gets.
class RetryQueue {
public:
  using Task = Owned<wire::Task>;
  using Test = std::function<bool(const Task&)>;

  // It asks for ticks only while a task backs off. Its owner must pass them to `tick`.
  explicit RetryQueue(Context& context) : context_(context) {}

  // What decides each task's raised memory, from now on.
  void setRange(const MemoryRange& range);
  // It backs off until its `retryAt`, but no longer than its failures warrant.
  void add(const Task& task);
  // True if a task has become ready.
  bool tick();
  // Of those with this raised memory, the one with the lowest number. There must be one.
  Task takeReady(int64_t raisedMib);
  std::vector<Task> takeIf(const Test& test);

  [[nodiscard]] bool anyOf(const Test& test) const;
  [[nodiscard]] size_t ready(int64_t raisedMib) const;
  // The next higher raised memory that a ready task has. Zero if there is none.
  [[nodiscard]] int64_t raisedAbove(int64_t raisedMib) const;
  [[nodiscard]] bool isFull() const { return size() - ready(0) >= kMostBackingOff; }
  [[nodiscard]] size_t backingOff() const { return backingOff_.size(); }
  [[nodiscard]] size_t size() const { return ready_.size() + backingOff(); }

private:
  void addReady(const Task& task);

  Context& context_;
  MemoryRange range_;
  std::map<std::pair<int64_t, uint32_t>, Task> ready_;        // By raised memory, and index.
  std::map<int64_t, size_t> readyCounts_;                     // By raised memory. No count is zero.
  std::map<std::pair<uint64_t, uint32_t>, Task> backingOff_;  // By the tick it is due, and index.
  uint64_t ticks_ = 0;
  bool tickRequested_ = false;
};

}  // namespace heddle
