#include "actors/manager/state/apps/task_table.hpp"

#include "actors/appmaster/batch/task_states.hpp"
#include "actors/model/exit.hpp"
#include "actors/model/store_keys.hpp"
#include "actors/policy/commands/secrets.hpp"

namespace heddle::manager {
namespace {

using wire::AppState;
using wire::TaskState;

Outcome outcomeOfFailed(wire::Task::Reader task, bool isOnlyTask) {
  const Exit exit = Exit::from(task.getRun().getExit());
  const std::string subject = isOnlyTask ? "the task" : fmt::format("task {}", task.getIndex());
  const std::string tries =
      task.getFailures() > 1 ? fmt::format(" (on the last of {} tries)", task.getFailures()) : "";
  return makeOutcome(AppState::FAILED, exit.status,
                     fmt::format("{} {}{}", subject, exit.text(), tries))
      .with([&](auto out) { out.setCulprit(task.getRun().getContainer().getId()); });
}

const char* wasOrWere(uint32_t count) {
  return count == 1 ? "was" : "were";
}

}  // namespace

TaskTable::TaskTable(wire::AppSpec::Reader spec) {
  const auto batch = spec.getMaster().getBatch();
  first_ = batch.getFirstTask();
  total_ = batch.getTasks();
  hasGaps_ = batch.hasNumbers();
  retries_ = batch.getRetries();
  load(spec);
}

TaskTable::TaskTable(wire::AppRecord::Reader stored) : index_(stored.getIndexedResults()) {
  const auto counts = stored.getReport().getTasks();
  first_ = counts.getFirst();
  total_ = counts.getTotal();
  hasGaps_ = counts.getHasGaps();
  retries_ = counts.getRetries();
  succeeded_ = counts.getSucceeded();
  failed_ = counts.getFailed();
  stopped_ = counts.getStopped();
  skipped_ = counts.getSkipped();
  passedOver_ = stored.getPassedOver();
  if (stored.hasFirstFailure()) {
    firstFailure_ = Outcome(stored.getFirstFailure());
  }
}

void TaskTable::load(wire::AppSpec::Reader spec) {
  cancelled_.clear();
  if (CancelledTasks cancelled(spec.getMaster().getBatch()); !cancelled.empty()) {
    cancelled_.edit() = std::move(cancelled);
  }
  // Such a rerun gives its tasks the count of the whole.
  for (const auto entry : spec.getCommand().getEnvironment()) {
    isPart_ |= spec.hasRerunOf() && view(entry).starts_with(kTaskCountEntry);
  }
}

void TaskTable::changeSpec(wire::AppSpec::Reader spec) {
  load(spec);
  retries_ = spec.getMaster().getBatch().getRetries();
  skipped_ = passedOver_ + cancelled_->countFrom(issued());
}

// For a task that is being issued. It may itself be cancelled, if its master had yet to hear.
void TaskTable::passOverUpTo(uint32_t index) {
  const uint32_t position = cancelled_->positionOf(index);
  passedOver_ += position - issued();
  skipped_ = passedOver_ + cancelled_->countFrom(position + 1);
}

bool TaskTable::record(Journal& journal, uint32_t app, wire::Task::Reader task) {
  const std::string key = keys::openTask(app, task.getIndex());
  if (task.getState() == TaskState::PENDING || task.getState() == TaskState::RUNNING) {
    journal.put(key, [&](auto out) { out.setTask(task); });
    if (!cancelled_->empty() && !open_.contains(task.getIndex())) {
      passOverUpTo(task.getIndex());
    }
    setOpen(task);
    return false;
  }
  journal.erase(key);
  journal.put(keys::result(app, results()), [&](auto out) { out.setTask(task); });
  if (total_ >= ResultIndex::kFewestTasks) {
    index_.add(task, results());
  }
  close(task);
  return true;
}

void TaskTable::stopOpen(Journal& journal, uint32_t app) {
  while (!open_.empty()) {
    const auto stopped = open_.begin()->second.task.unpacked().with([](wire::Task::Builder task) {
      advanceTask(task, TaskEvent::kStopped);
      if (!task.getRun().hasExit()) {
        Exit::imposed(wire::ExitReason::KILLED, "its application is over")
            .write(task.getRun().initExit());
      }
    });
    record(journal, app, *stopped);
  }
  cancelled_.clear();
}

void TaskTable::setOpen(wire::Task::Reader task) {
  Row& row = open_[task.getIndex()];
  running_ -= row.running ? 1 : 0;
  byContainer_.erase({row.containerHint, task.getIndex()});
  row = {Packed<wire::Task>(task),
         static_cast<uint32_t>(task.getRun().getContainer().getId().getNumber()),
         task.getState() == TaskState::RUNNING};
  running_ += row.running ? 1 : 0;
  byContainer_.emplace(row.containerHint, task.getIndex());
}

void TaskTable::close(wire::Task::Reader task) {
  if (const auto row = open_.find(task.getIndex()); row != open_.end()) {
    running_ -= row->second.running ? 1 : 0;
    byContainer_.erase({row->second.containerHint, row->first});
    open_.erase(row);
  }
  if (task.getState() == TaskState::SUCCEEDED) {
    ++succeeded_;
  } else if (task.getState() == TaskState::STOPPED) {
    ++stopped_;
  } else if (++failed_ == 1) {
    firstFailure_ = outcomeOfFailed(task, total_ == 1 && !isPart_);
  }
}

float TaskTable::fractionDone() const {
  return static_cast<float>(succeeded_ + failed_) / static_cast<float>(total_);
}

std::optional<uint32_t> TaskTable::ranIn(const ContainerId& container) const {
  const auto hint = static_cast<uint32_t>(container.number);
  for (auto entry = byContainer_.lower_bound({hint, 0});
       entry != byContainer_.end() && entry->first == hint; ++entry) {
    if (ContainerId::of(open_.at(entry->second).task.unpacked()->getRun()) == container) {
      return entry->second;
    }
  }
  return std::nullopt;
}

bool TaskTable::isCancelledIn(const ContainerId& container) const {
  const auto task = cancelled_->empty() ? std::nullopt : ranIn(container);
  return task && cancelled_->contains(*task);
}

std::string TaskTable::someOf(uint32_t tasks) const {
  if (total_ > 1) {
    return fmt::format("{} of {} tasks", tasks, total_);
  }
  return isPart_ ? fmt::format("task {}", first_) : "the task";
}

Outcome TaskTable::verdict() const {
  // A gang's tasks cannot be cancelled, and nothing else stops those of a batch that runs on.
  const uint32_t stopped = stopped_ + skipped_;
  if (failed_ == 0) {
    return stopped == 0 ? makeOutcome(AppState::SUCCEEDED, 0, "")
                        : makeOutcome(AppState::FAILED, 1,
                                      fmt::format("{} {} {}", someOf(stopped), wasOrWere(stopped),
                                                  cancelled_->empty() ? "stopped" : "cancelled"));
  }
  const std::string others =
      cancelled_->empty() ? fmt::format(", which stopped {} more", stopped)
                          : fmt::format(", and {} {} cancelled", stopped, wasOrWere(stopped));
  return total_ == 1 ? firstFailure_ : firstFailure_.with([&](auto out) {
    out.setExitCode(1);
    out.setDiagnostics(
        clipped(fmt::format("{} failed{}; {}", someOf(failed_), stopped > 0 ? others : "",
                            view(firstFailure_->getDiagnostics()))));
  });
}

void TaskTable::writeCounts(wire::AppReport::Builder out) const {
  auto counts = out.initTasks();
  counts.setFirst(first_);
  counts.setTotal(total_);
  counts.setHasGaps(hasGaps_);
  counts.setRetries(retries_);
  counts.setRunning(running_);
  counts.setSucceeded(succeeded_);
  counts.setFailed(failed_);
  counts.setStopped(stopped_);
  counts.setSkipped(skipped_);
}

void TaskTable::writeFirstFailure(wire::AppRecord::Builder out) const {
  if (firstFailure_) {
    out.setFirstFailure(*firstFailure_);
  }
}

}  // namespace heddle::manager
