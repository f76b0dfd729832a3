#include "actors/manager/handlers/client/batch_waits.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include <fmt/core.h>

#include "actors/appmaster/batch/retry_queue.hpp"
#include "actors/model/text.hpp"
#include "actors/policy/sizes/memory_range.hpp"

namespace heddle::manager {
namespace {

std::optional<BatchWait> explainBackOff(const TaskTable& tasks, uint64_t now) {
  size_t backingOff = 0;
  Owned<wire::Task> next;
  for (const auto& [index, row] : tasks.open()) {
    if (row.running) {
      continue;
    }
    const auto task = row.task.unpacked();
    if (task->getRetryAt() <= now) {
      return std::nullopt;
    }
    if (++backingOff == 1 || task->getRetryAt() < next->getRetryAt()) {
      next = task;
    }
  }
  if (backingOff == 0 || (tasks.toIssue() > 0 && backingOff < kMostBackingOff)) {
    return std::nullopt;
  }
  const auto left =
      std::chrono::ceil<std::chrono::seconds>(std::chrono::milliseconds(next->getRetryAt() - now));
  return BatchWait{
      "backoff",
      fmt::format("task {} has failed {} times, and runs again in {} (--retries){}",
                  next->getIndex(), next->getFailures(),
                  durationText(std::min(left, backOffAfter(next->getFailures()))),
                  backingOff > 1 ? fmt::format("; {} tasks wait like this", backingOff) : "")};
}

}  // namespace

std::optional<BatchWait> explainBatchWait(const App& app, uint64_t now) {
  if (app.kind != MasterKind::BATCH) {
    return std::nullopt;
  }
  if (app.onHold()) {
    return BatchWait{
        "on_hold",
        fmt::format("it is on hold, so no task starts until 'heddle release {}'", app.id.number)};
  }
  const TaskTable& tasks = app.tasks;
  const uint32_t most = app.spec->getMaster().getBatch().getMaxRunning();
  const bool anyWaits = tasks.toIssue() > 0 || tasks.open().size() > tasks.running();
  if (most > 0 && tasks.running() >= most && anyWaits) {
    return BatchWait{"max_running",
                     fmt::format("it runs {}, and may run {} at once; see 'heddle update {} "
                                 "--max-running N'",
                                 counted(tasks.running(), "task"), most, app.id.number)};
  }
  return explainBackOff(tasks, now);
}

std::string explainRaisedMemory(const App& app) {
  const MemoryRange range = MemoryRange::of(*app.spec);
  if (range.maxMib == 0) {
    return "";
  }
  size_t raised = 0;
  std::pair<int64_t, uint32_t> next(INT64_MAX, 0);  // The least memory, and then the lowest number.
  for (const auto& [index, row] : app.tasks.open()) {
    const int64_t memoryMib = row.running ? 0 : range.clamp(row.task.unpacked()->getMemoryMib());
    if (memoryMib > range.startMib) {
      ++raised;
      next = std::min(next, {memoryMib, index});
    }
  }
  if (raised == 0) {
    return "";
  }
  if (app.spec->getConstraints().getGang()) {
    return fmt::format("a task was killed for memory, so each of its gang needs {} (--memory); ",
                       memoryText(next.first));
  }
  return fmt::format(
      "task {} was killed for memory, and needs {} (--memory){}; ", next.second,
      memoryText(next.first),
      raised > 1 ? fmt::format(", and {} wait like this", counted(raised, "task")) : "");
}

}  // namespace heddle::manager
