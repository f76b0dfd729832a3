#include "actors/appmaster/batch/batch_master.hpp"

#include "actors/appmaster/inbox.hpp"
#include "actors/model/needs.hpp"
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
      toRetry_.emplace(task->getIndex(), task);
    }
  }
}

void BatchMaster::onRegistered(uint32_t /*attempt*/) {
  tell([&](Draft out) { out.setAvoid(spec_->getConstraints().getAvoid()); });
  asksOutdated_ = true;
  if (isGang() && waiting() > 0) {
    releaseRunning();  // The gang was only partly stored, so it must start again.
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
  } else if (std::erase_if(unusedGrants_, [&](const auto& grant) {
               return ContainerId::of(grant->getContainer()) == id;
             }) > 0) {
    asksOutdated_ = true;
    for (; isGang() && !unusedGrants_.empty(); unusedGrants_.pop_front()) {
      release(ContainerId::of(unusedGrants_.front()->getContainer()));
    }
  }
}

// A task that was released did nothing wrong: its gang or its application was ending.
bool BatchMaster::isAtFault(const Task& task) const {
  const Exit exit = exitOf(task);
  return !exit.succeeded() && !exit.blameless() && exit.reason != wire::ExitReason::RELEASED &&
         (!stopping_ || exit.reason != wire::ExitReason::KILLED);
}

TaskEvent BatchMaster::eventAtEnd(const Task& run, bool unsuccessful, bool hasRetries) const {
  if (unsuccessful && !stopping_ && hasRetries) {
    return TaskEvent::kRetried;
  }
  if (exitOf(run).succeeded()) {
    return TaskEvent::kSucceeded;
  }
  return isAtFault(run) && !hasRetries ? TaskEvent::kFailed : TaskEvent::kStopped;
}

void BatchMaster::recordEnded() {
  // The first failure is the one that is reported.
  std::ranges::stable_partition(ended_, [this](const Task& task) { return isAtFault(task); });
  const bool atFault = isAtFault(ended_.front());
  // A gang succeeds only if all of it was started, and all of that succeeded.
  const bool unsuccessful =
      (isGang() && waiting() > 0) ||
      std::ranges::any_of(ended_, [](const Task& task) { return !exitOf(task).succeeded(); });
  for (const Task& run : std::exchange(ended_, {})) {
    const Task task = run.with([&](wire::Task::Builder out) {
      out.setFailures(out.getFailures() + (atFault ? 1 : 0));
      advanceTask(out, eventAtEnd(run, unsuccessful, out.getFailures() <= batch_.getRetries()));
    });
    tell([&](Draft out) { out.setRecordTask(*task); });
    if (task->getState() == TaskState::PENDING) {
      toRetry_.emplace(task->getIndex(), task);
      asksOutdated_ = true;
    }
  }
}

void BatchMaster::releaseRunning() {
  for (const auto& [id, task] : running_) {
    release(id);
  }
}

void BatchMaster::onOther(Received message) {
  switch (kindIn<BatchMasterFromManager>(message)) {
    case BatchMasterFromManager::SHUTDOWN:
      stopping_ = true;
      releaseRunning();
      break;
    case BatchMasterFromManager::PREEMPTION_WARNING:
      tell([&](Draft out) { out.setYield(message.getPreemptionWarning()); });
      break;
    case BatchMasterFromManager::LINES: receiveLines(message.getLines()); break;
  }
}

void BatchMaster::beforeSending() {
  if (!registered() || finishing()) {
    return;
  }
  for (; !unusedGrants_.empty(); unusedGrants_.pop_front()) {
    const auto grant = *unusedGrants_.front();
    if (waiting() == 0) {
      release(ContainerId::of(grant.getContainer()));
    } else if (isGang() ? hasLinesFor(unissued()) : !toRetry_.empty() || hasLinesFor(1)) {
      start(takeReadyTask(), grant);
    } else {
      break;
    }
  }
  fetchLines();
  if (std::exchange(asksOutdated_, false)) {
    ask();
  }
  if (waiting() == 0 && running_.empty()) {
    finish(true, 0, "");  // The manager has the results, and draws the conclusion.
  }
}

void BatchMaster::ask() {
  const size_t count =
      isGang() && !running_.empty() ? 0 : waiting() - std::min(waiting(), unusedGrants_.size());
  for (const auto& wanted : asksFor(*spec_, count)) {
    tell([&](Draft out) { out.setAsk(*wanted); });
  }
}

BatchMaster::Task BatchMaster::takeReadyTask() {
  if (!toRetry_.empty()) {
    return toRetry_.extract(toRetry_.begin()).mapped();
  }
  return Task::build([&](auto out) {
    out.setIndex(numbers_.at(issued_++));
    if (batch_.getEachLine()) {
      out.setLine(lines_.front().first);
      out.setLineNumber(lines_.front().second);
      lines_.pop_front();
    }
  });
}

void BatchMaster::start(const Task& task, wire::Grant::Reader grant) {
  // Kept without its run: the session holds the container, and the end brings a whole report.
  const Task started = Task::build([&](wire::Task::Builder out) {
    out.setIndex(task->getIndex());
    out.setState(task->getState());
    advanceTask(out, TaskEvent::kStarted);
    out.setRuns(task->getRuns() + 1);
    out.setFailures(task->getFailures());
    if (task->hasLine()) {
      out.setLine(task->getLine());
      out.setLineNumber(task->getLineNumber());
    }
  });
  running_.emplace(ContainerId::of(grant.getContainer()), Packed(started));
  tell([&](Draft out) {
    out.setRecordTask(*started);
    auto run = out.getRecordTask().initRun();
    run.setContainer(grant.getContainer());
    run.setStartedAt(context().now());
  });
  launch(grant, commandForTask(command_, batch_, *started, grant.getContainer()));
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
  // A client that names no input does not say which blank lines it skipped, either.
  const bool numbered = batch_.hasInputName() && page.hasLineNumbers();
  for (unsigned index = 0; index < page.getLines().size(); ++index) {
    lines_.emplace_back(str(page.getLines()[index]), numbered ? page.getLineNumbers()[index] : 0);
  }
}

}  // namespace heddle
