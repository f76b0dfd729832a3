#include "actors/appmaster/batch/retry_queue.hpp"

#include <algorithm>

namespace heddle {

std::chrono::seconds backOffAfter(uint32_t failures) {
  constexpr std::chrono::seconds kLongest{60};
  constexpr uint32_t kDoublings = 6;  // Enough to pass that.
  if (failures < 2) {
    return {};
  }
  return std::min(std::chrono::seconds(int64_t{1} << std::min(failures - 2, kDoublings)), kLongest);
}

void RetryQueue::setRange(const MemoryRange& range) {
  range_ = range;
  readyCounts_.clear();
  for (const auto& [key, task] : std::exchange(ready_, {})) {
    addReady(task);
  }
}

void RetryQueue::addReady(const Task& task) {
  const int64_t memoryMib = range_.clamp(task->getMemoryMib());
  const int64_t raisedMib = memoryMib > range_.startMib ? memoryMib : 0;
  ready_.emplace(std::pair(raisedMib, task->getIndex()), task);
  ++readyCounts_[raisedMib];
}

void RetryQueue::add(const Task& task) {
  // `retryAt` may come from an earlier master, and the clock may have jumped since.
  const uint64_t left = task->getRetryAt() - std::min(task->getRetryAt(), context_.now());
  const uint64_t waitMs = std::min<uint64_t>(
      left, std::chrono::milliseconds(backOffAfter(task->getFailures())).count());
  if (waitMs == 0) {
    addReady(task);
    return;
  }
  constexpr uint64_t kTickMs = std::chrono::milliseconds(kTick).count();
  // A tick that is already on its way may come at any moment, so it does not count.
  const uint64_t due = ticks_ + ((waitMs + kTickMs - 1) / kTickMs) + (tickRequested_ ? 1 : 0);
  backingOff_.emplace(std::pair(due, task->getIndex()), task);
  if (!std::exchange(tickRequested_, true)) {
    context_.tickAfter(kTick);
  }
}

bool RetryQueue::tick() {
  ++ticks_;
  const size_t before = ready_.size();
  while (!backingOff_.empty() && backingOff_.begin()->first.first <= ticks_) {
    addReady(backingOff_.extract(backingOff_.begin()).mapped());
  }
  tickRequested_ = !backingOff_.empty();
  if (tickRequested_) {
    context_.tickAfter(kTick);
  }
  return ready_.size() > before;
}

RetryQueue::Task RetryQueue::takeReady(int64_t raisedMib) {
  if (--readyCounts_.at(raisedMib) == 0) {
    readyCounts_.erase(raisedMib);
  }
  return ready_.extract(ready_.lower_bound({raisedMib, 0})).mapped();
}

std::vector<RetryQueue::Task> RetryQueue::takeIf(const Test& test) {
  std::vector<Task> taken;
  const auto take = [&](const auto& entry) {
    const bool passes = test(entry.second);
    if (passes) {
      taken.push_back(entry.second);
    }
    return passes;
  };
  std::erase_if(ready_, take);
  std::erase_if(backingOff_, take);
  setRange(range_);  // This counts them afresh.
  return taken;
}

size_t RetryQueue::ready(int64_t raisedMib) const {
  const auto found = readyCounts_.find(raisedMib);
  return found == readyCounts_.end() ? 0 : found->second;
}

int64_t RetryQueue::raisedAbove(int64_t raisedMib) const {
  const auto next = readyCounts_.upper_bound(raisedMib);
  return next == readyCounts_.end() ? 0 : next->first;
}

bool RetryQueue::anyOf(const Test& test) const {
  const auto passes = [&](const auto& entry) { return test(entry.second); };
  return std::ranges::any_of(ready_, passes) || std::ranges::any_of(backingOff_, passes);
}

}  // namespace heddle
