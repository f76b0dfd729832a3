#include "actors/appmaster/batch_master.hpp"

#include "actors/appmaster/batch_command.hpp"

namespace heddle {

using wire::TaskState;

BatchMaster::BatchMaster(Context& context, const Start& start)
    : MasterSession(context, start.app),
      spec_(start.spec),
      batch_(spec_->getMaster().getBatch()),
      command_(Command::from(spec_->getCommand())),
      issued_(start.issued) {
  for (const auto& [index, task] : start.open) {
    if (task->getState() == TaskState::RUNNING) {
      running_.emplace(ContainerId::of(task->getRun()), task);
      hold(task->getRun().getContainer());
    } else {
      again_.emplace(index, task);
    }
  }
}

void BatchMaster::onEnded(wire::ContainerReport::Reader report) {
  const ContainerId id = ContainerId::of(report);
  const auto entry = running_.extract(id);
  if (!entry) {
    askAgain_ |= std::erase_if(idle_, [&](const auto& grant) {
                   return ContainerId::of(grant->getContainer()) == id;
                 }) > 0;
    return;
  }
  const Exit exit = Exit::from(report.getExit());
  const Task task = entry.mapped().with([&](wire::Task::Builder out) {
    out.setRun(report);
    out.setFailures(out.getFailures() + (exit.succeeded() || exit.blameless() ? 0 : 1));
    const bool again = !stopping_ && out.getFailures() <= batch_.getRetries();
    out.setState(exit.succeeded() ? TaskState::SUCCEEDED
                                  : (again ? TaskState::PENDING : TaskState::FAILED));
  });
  tell([&](Draft out) { out.setRecordTask(*task); });
  if (task->getState() == TaskState::PENDING) {
    again_.emplace(task->getIndex(), task);
    askAgain_ = true;
  }
}

void BatchMaster::onOther(Received message) {
  if (message.isShutdown()) {
    stopping_ = true;
    for (const auto& [id, task] : running_) {
      release(id);
    }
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
    } else if (const Task task = takeReadyTask()) {
      start(task, grant);
    } else {
      break;
    }
  }
  fetchLines();
  if (std::exchange(askAgain_, false)) {
    tell([&](Draft out) {
      out.initAsk().setSize(spec_->getSize());
      out.getAsk().setCount(waiting() - std::min(waiting(), idle_.size()));
    });
  }
  if (waiting() == 0 && running_.empty()) {
    finish(true, 0, "");  // The manager has the results, and draws the conclusion.
  }
}

BatchMaster::Task BatchMaster::takeReadyTask() {
  if (!again_.empty()) {
    return again_.extract(again_.begin()).mapped();
  }
  if (batch_.getEachLine() && lines_.empty()) {
    return {};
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
  const Task started = task.with([&](wire::Task::Builder out) {
    out.setState(TaskState::RUNNING);
    out.setRuns(out.getRuns() + 1);
    out.setRun(*startedReport(grant.getContainer(), context().now()));
  });
  running_.emplace(ContainerId::of(grant.getContainer()), started);
  tell([&](Draft out) { out.setRecordTask(*started); });
  launch(grant, commandForTask(
                    command_, task->getIndex(),
                    batch_.getEachLine() ? std::optional(view(task->getLine())) : std::nullopt));
}

void BatchMaster::fetchLines() {
  constexpr size_t kLowWater = 64;
  if (batch_.getEachLine() && !stopping_ && !linesRequested_ &&
      lines_.size() < std::min<size_t>(kLowWater, unissued())) {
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
