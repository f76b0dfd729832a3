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

void RetryQueue::add(const Task& task) {
  // `retryAt` may come from an earlier master, and the clock may have jumped since.
  const uint64_t left = task->getRetryAt() - std::min(task->getRetryAt(), context_.now());
  const uint64_t waitMs = std::min<uint64_t>(
      left, std::chrono::milliseconds(backOffAfter(task->getFailures())).count());
  if (waitMs == 0) {
    ready_.emplace(task->getIndex(), task);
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
    const auto entry = backingOff_.extract(backingOff_.begin());
    ready_.emplace(entry.key().second, entry.mapped());
  }
  tickRequested_ = !backingOff_.empty();
  if (tickRequested_) {
    context_.tickAfter(kTick);
  }
  return ready_.size() > before;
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
  return taken;
}

bool RetryQueue::anyOf(const Test& test) const {
  const auto passes = [&](const auto& entry) { return test(entry.second); };
  return std::ranges::any_of(ready_, passes) || std::ranges::any_of(backingOff_, passes);
}

}  // namespace heddle
