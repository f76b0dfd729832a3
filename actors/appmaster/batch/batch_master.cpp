#include "actors/appmaster/batch/batch_master.hpp"

#include "actors/model/constraints.hpp"
#include "actors/policy/task_command.hpp"

namespace heddle {

using wire::TaskState;

namespace {

Exit exitOf(const BatchMaster::Task& task) {
  return Exit::from(task->getRun().getExit());
}

}  // namespace

BatchMaster::BatchMaster(Context& context, const Start& start)
    : MasterSession(context, start.app),
      spec_(start.spec),
      batch_(spec_->getMaster().getBatch()),
      command_(Command::from(spec_->getCommand())),
      issued_(start.issued) {
  for (const Task& task : start.open) {
    if (task->getState() == TaskState::RUNNING) {
      running_.emplace(ContainerId::of(task->getRun()), Packed(task));
      hold(task->getRun().getContainer());
    } else {
      again_.emplace(task->getIndex(), task);
    }
  }
}

void BatchMaster::onRegistered(uint32_t /*attempt*/) {
  tell([&](Draft out) { out.setAvoid(spec_->getConstraints().getAvoid()); });
  askAgain_ = true;
  if (isGang() && waiting() > 0) {
    releaseRunning();  // Only a part of it was stored.
  }
}

void BatchMaster::onEnded(wire::ContainerReport::Reader report) {
  const ContainerId id = ContainerId::of(report);
  if (const auto entry = running_.extract(id)) {
    ended_.push_back(entry.mapped().unpacked().with([&](auto out) { out.setRun(report); }));
    if (isGang() && !exitOf(ended_.back()).succeeded()) {
      releaseRunning();
    }
    if (!isGang() || running_.empty()) {
      recordEnded();
    }
  } else if (std::erase_if(idle_, [&](const auto& grant) {
               return ContainerId::of(grant->getContainer()) == id;
             }) > 0) {
    askAgain_ = true;
    for (; isGang() && !idle_.empty(); idle_.pop_front()) {
      release(ContainerId::of(idle_.front()->getContainer()));
    }
  }
}

// A task is released only for another's sake: its gang's, or its application's.
bool BatchMaster::isAtFault(const Task& task) const {
  const Exit exit = exitOf(task);
  return !exit.succeeded() && !exit.blameless() && exit.reason != wire::ExitReason::RELEASED &&
         (!stopping_ || exit.reason != wire::ExitReason::KILLED);
}

void BatchMaster::recordEnded() {
  // The first failure is the one that is reported.
  std::ranges::stable_partition(ended_, [this](const Task& task) { return isAtFault(task); });
  const bool atFault = isAtFault(ended_.front());
  const bool spoilt =
      (isGang() && waiting() > 0) ||
      std::ranges::any_of(ended_, [](const Task& task) { return !exitOf(task).succeeded(); });
  for (const Task& run : std::exchange(ended_, {})) {
    const Task task = run.with([&](wire::Task::Builder out) {
      out.setFailures(out.getFailures() + (atFault ? 1 : 0));
      const bool hasRetries = out.getFailures() <= batch_.getRetries();
      if (spoilt && !stopping_ && hasRetries) {
        out.setState(TaskState::PENDING);
      } else if (exitOf(run).succeeded()) {
        out.setState(TaskState::SUCCEEDED);
      } else {
        out.setState(isAtFault(run) && !hasRetries ? TaskState::FAILED : TaskState::STOPPED);
      }
    });
    tell([&](Draft out) { out.setRecordTask(*task); });
    if (task->getState() == TaskState::PENDING) {
      again_.emplace(task->getIndex(), task);
      askAgain_ = true;
    }
  }
}

void BatchMaster::releaseRunning() {
  for (const auto& [id, task] : running_) {
    release(id);
  }
}

void BatchMaster::onOther(Received message) {
  if (message.isShutdown()) {
    stopping_ = true;
    releaseRunning();
  } else if (message.isPreemptionWarning()) {
    tell([&](Draft out) { out.setYield(message.getPreemptionWarning()); });
  } else if (message.isLines()) {
    receiveLines(message.getLines());
  }
}

void BatchMaster::beforeSending() {
  if (!registered() || finishing()) {
    return;
  }
  for (; !idle_.empty(); idle_.pop_front()) {
    const auto grant = *idle_.front();
    if (waiting() == 0) {
      release(ContainerId::of(grant.getContainer()));
    } else if (isGang() ? hasLinesFor(unissued()) : !again_.empty() || hasLinesFor(1)) {
      start(takeReadyTask(), grant);
    } else {
      break;
    }
  }
  fetchLines();
  if (std::exchange(askAgain_, false)) {
    ask();
  }
  if (waiting() == 0 && running_.empty()) {
    finish(true, 0, "");  // The manager has the results, and draws the conclusion.
  }
}

void BatchMaster::ask() {
  const size_t count =
      isGang() && !running_.empty() ? 0 : waiting() - std::min(waiting(), idle_.size());
  for (const auto& wanted : asksFor(*spec_, count)) {
    tell([&](Draft out) { out.setAsk(*wanted); });
  }
}

BatchMaster::Task BatchMaster::takeReadyTask() {
  if (!again_.empty()) {
    return again_.extract(again_.begin()).mapped();
  }
  return Task::build([&](auto out) {
    out.setIndex(batch_.getFirstTask() + issued_++);
    if (batch_.getEachLine()) {
      out.setLine(lines_.front());
      lines_.pop_front();
    }
  });
}

void BatchMaster::start(const Task& task, wire::Grant::Reader grant) {
  // Without its run, which the session holds anyway, and which its end replaces.
  const Task started = Task::build([&](wire::Task::Builder out) {
    out.setIndex(task->getIndex());
    out.setState(TaskState::RUNNING);
    out.setRuns(task->getRuns() + 1);
    out.setFailures(task->getFailures());
    if (task->hasLine()) {
      out.setLine(task->getLine());
    }
  });
  running_.emplace(ContainerId::of(grant.getContainer()), Packed(started));
  tell([&](Draft out) {
    out.setRecordTask(*started);
    auto run = out.getRecordTask().initRun();
    run.setContainer(grant.getContainer());
    run.setStartedAt(context().now());
  });
  launch(grant, commandForTask(
                    command_, task->getIndex(),
                    batch_.getEachLine() ? std::optional(view(task->getLine())) : std::nullopt));
}

void BatchMaster::fetchLines() {
  constexpr size_t kLowWater = 64;
  if (!stopping_ && !linesRequested_ && !hasLinesFor(isGang() ? unissued() : kLowWater)) {
    linesRequested_ = true;
    tell([&](Draft out) { out.setReadLines(issued_ + lines_.size()); });
  }
}

void BatchMaster::receiveLines(wire::Page::Reader page) {
  linesRequested_ = false;
  if (page.getLines().size() == 0) {
    finish(false, 1,
           page.hasError() ? str(page.getError()) : "its input has fewer lines than it has tasks");
  }
  for (const auto line : page.getLines()) {
    lines_.push_back(str(line));
  }
}

}  // namespace heddle
