#include "actors/appmaster/batch/batch_master.hpp"

#include <algorithm>
#include <cstdint>

#include "actors/appmaster/inbox.hpp"
#include "actors/model/needs.hpp"
#include "actors/policy/commands/task_command.hpp"

namespace heddle {

using wire::TaskState;

namespace {

// Each ask repeats the places that the batch names, and an application's asks are limited.
constexpr size_t kMostRaisedAsks = 4;
// Before the usual ask, as any task that runs again goes before new ones.
constexpr int32_t kRaisedAskPriority = -1;

Exit exitOf(const BatchMaster::Task& task) {
  return Exit::from(task->getRun().getExit());
}

// What a task carries from one run to the next.
void copyWithoutRun(wire::Task::Reader task, wire::Task::Builder out) {
  out.setIndex(task.getIndex());
  out.setState(task.getState());
  out.setRuns(task.getRuns());
  out.setFailures(task.getFailures());
  out.setMemoryMib(task.getMemoryMib());
  if (task.hasLine()) {
    out.setLine(task.getLine());
    out.setLineNumber(task.getLineNumber());
  }
}

}  // namespace

BatchMaster::BatchMaster(Context& context, const Start& start)
    : MasterSession(context, start.app),
      spec_(start.spec),
      batch_(spec_->getMaster().getBatch()),
      command_(Command::from(spec_->getCommand())),
      issued_(start.issued) {
  if (start.wasDeferred) {
    skipRegistration();
  }
  followRange();
  for (const Task& task : start.open) {
    gangMemoryMib_ = isGang() ? std::max(gangMemoryMib_, task->getMemoryMib()) : 0;
    if (task->getState() == TaskState::RUNNING) {
      running_.emplace(ContainerId::of(task->getRun()), Packed(task));
      hold(task->getRun().getContainer());
    } else {
      toRetry_.add(task);
    }
  }
  passOverCancelled();
}

void BatchMaster::receive(Address from, Received message) {
  if (message.isTick()) {
    asksOutdated_ |= toRetry_.tick();
  } else {
    MasterSession::receive(from, message);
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
    ended_.push_back(Task::build([&](wire::Task::Builder out) {
      copyWithoutRun(*entry.mapped().unpacked(), out);
      out.setRun(report);
    }));
    if (isGang() && !exitOf(ended_.back()).succeeded()) {
      releaseRunning();
    }
    if (!isGang() || running_.empty()) {
      recordEnded();
    }
    asksOutdated_ |=
        batch_.getMaxRunning() > 0 && (startable(0) > 0 || toRetry_.raisedAbove(0) != 0);
  } else if (std::erase_if(unusedGrants_, [&](const auto& grant) {
               return ContainerId::of(grant->getContainer()) == id;
             }) > 0) {
    asksOutdated_ = true;
    for (; isGang() && !unusedGrants_.empty(); unusedGrants_.pop_front()) {
      release(ContainerId::of(unusedGrants_.front()->getContainer()));
    }
  }
}

// A task that was released did nothing wrong: it was cancelled, or its gang or its application was
// ending. Nor did one that has been given more memory than its run had.
bool BatchMaster::isAtFault(const Task& task) const {
  const Exit exit = exitOf(task);
  return !exit.succeeded() &&
         task->getMemoryMib() <= task->getRun().getContainer().getSize().getMemoryMib() &&
         !exit.blameless() && exit.reason != wire::ExitReason::RELEASED &&
         (!stopping_ || exit.reason != wire::ExitReason::KILLED);
}

TaskEvent BatchMaster::eventAtEnd(const Task& run, bool unsuccessful, bool hasRetries) const {
  if (unsuccessful && !stopping_ && hasRetries && !cancelled_.contains(run->getIndex())) {
    return TaskEvent::kRetried;
  }
  if (exitOf(run).succeeded()) {
    return TaskEvent::kSucceeded;
  }
  return isAtFault(run) && !hasRetries ? TaskEvent::kFailed : TaskEvent::kStopped;
}

// Zero unless one of them outgrew its memory, and there is more to give.
int64_t BatchMaster::memoryAfterEnded() const {
  const auto outgrown = std::ranges::find_if(
      ended_, [](const Task& task) { return outgrewItsMemory(task->getRun()); });
  return outgrown == ended_.end()
             ? 0
             : range_.after((*outgrown)->getRun().getContainer().getSize().getMemoryMib());
}

void BatchMaster::recordEnded() {
  // All of a gang is excused, since its other members often fail for want of the killed one.
  if (const int64_t memoryMib = memoryAfterEnded(); memoryMib > 0) {
    for (Task& task : ended_) {
      task = task.with([&](auto out) { out.setMemoryMib(memoryMib); });
    }
    gangMemoryMib_ = isGang() ? memoryMib : 0;
  }
  // The first failure is the one that is reported.
  std::ranges::stable_partition(ended_, [this](const Task& task) { return isAtFault(task); });
  const bool atFault = isAtFault(ended_.front());
  // A gang succeeds only if all of it was started, and all of that succeeded.
  const bool unsuccessful =
      (isGang() && waiting() > 0) ||
      std::ranges::any_of(ended_, [](const Task& task) { return !exitOf(task).succeeded(); });
  for (const Task& run : ended_) {
    recordRun(run, atFault, unsuccessful);
  }
  ended_.clear();
}

void BatchMaster::recordRun(const Task& run, bool atFault, bool unsuccessful) {
  const Message record = Message::build([&](Draft message) {
    message.setRecordTask(*run);
    auto out = message.getRecordTask();
    out.setFailures(out.getFailures() + (atFault ? 1 : 0));
    // The cluster's faults need no retry, even if the retries have been lowered meanwhile.
    const bool hasRetries = !atFault || out.getFailures() <= batch_.getRetries();
    advanceTask(out, eventAtEnd(run, unsuccessful, hasRetries));
    const std::chrono::milliseconds wait = backOffAfter(atFault ? out.getFailures() : 0);
    if (out.getState() == TaskState::PENDING && wait.count() > 0) {
      out.setRetryAt(context().now() + wait.count());
    }
  });
  tell(record);
  if (record->getRecordTask().getState() == TaskState::PENDING) {
    toRetry_.add(Task(record->getRecordTask()));
    asksOutdated_ = true;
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
    case BatchMasterFromManager::SPEC_CHANGED: changeSpec(message.getSpecChanged()); break;
  }
}

void BatchMaster::changeSpec(wire::AppSpec::Reader spec) {
  spec_ = Owned<wire::AppSpec>(spec);
  batch_ = spec_->getMaster().getBatch();
  command_ = Command::from(spec_->getCommand());
  cancelled_ = CancelledTasks(batch_);
  followRange();
  passOverCancelled();
  specIsNew_ = asksOutdated_ = true;
}

void BatchMaster::followRange() {
  range_ = MemoryRange::of(*spec_);
  toRetry_.setRange(isGang() ? MemoryRange() : range_);
}

// Those that are cancelled, and those that wait for a retry which they no longer have.
void BatchMaster::endUnwantedTasks() {
  for (const auto& [id, task] : running_) {
    if (!cancelled_.empty() && cancelled_.contains(task.unpacked()->getIndex())) {
      release(id);
    }
  }
  const auto isSpent = [this](const Task& task) {
    return task->getFailures() > batch_.getRetries() && isAtFault(task);
  };
  const bool gangFails = isGang() && running_.empty() && toRetry_.anyOf(isSpent);
  const auto isUnwanted = [&](const Task& task) {
    return isGang() ? gangFails : isSpent(task) || cancelled_.contains(task->getIndex());
  };
  for (const Task& task : toRetry_.takeIf(isUnwanted)) {
    tell([&](Draft out) {
      out.setRecordTask(*task);
      advanceTask(out.getRecordTask(), isSpent(task) ? TaskEvent::kFailed : TaskEvent::kStopped);
    });
  }
}

// They get no record, so that cancelling millions costs nothing.
void BatchMaster::passOverCancelled() {
  const uint32_t count = cancelled_.inARowFrom(issued_);
  issued_ += count;
  dropLines(count);
}

size_t BatchMaster::startable(int64_t raisedMib) const {
  if (stopping_ || batch_.getOnHold() || (isGang() && toRetry_.backingOff() > 0)) {
    return 0;
  }
  const size_t most = batch_.getMaxRunning();
  size_t room = most == 0 ? SIZE_MAX : most - std::min(most, running_.size());
  // The raised ones have the first places, from the smallest up.
  int64_t next = toRetry_.raisedAbove(0);
  for (size_t asks = 0; next != 0 && asks < kMostRaisedAsks; ++asks) {
    const size_t tasks = std::min(room, toRetry_.ready(next));
    if (next == raisedMib) {
      return tasks;
    }
    room -= tasks;
    next = toRetry_.raisedAbove(next);
  }
  const size_t usual = toRetry_.ready(0) + (toRetry_.isFull() ? 0 : unissued());
  return raisedMib == 0 ? std::min(room, usual) : 0;
}

int64_t BatchMaster::raisedMemoryOf(wire::Container::Reader container) const {
  const int64_t memoryMib = container.getSize().getMemoryMib();
  return memoryMib == usualMemoryMib() ? 0 : memoryMib;
}

// False for one that was placed before the scheduler heard of a new size or time limit.
bool BatchMaster::isAsAsked(wire::Container::Reader container) const {
  Resources size = Resources::from(spec_->getSize());
  size.memoryMib = container.getSize().getMemoryMib();
  const int64_t raisedMib = raisedMemoryOf(container);
  return Resources::from(container.getSize()) == size &&
         (raisedMib == 0 || raisedAsks_.contains(raisedMib)) &&
         std::chrono::milliseconds(container.getTimeLimitMs()) == command_.timeLimit;
}

void BatchMaster::useGrants() {
  for (; !unusedGrants_.empty(); unusedGrants_.pop_front()) {
    const auto grant = *unusedGrants_.front();
    const int64_t raisedMib = raisedMemoryOf(grant.getContainer());
    if (!isAsAsked(grant.getContainer())) {
      release(ContainerId::of(grant.getContainer()));
      asksOutdated_ = true;
    } else if (startable(raisedMib) == 0) {
      release(ContainerId::of(grant.getContainer()));
    } else if (isGang() ? hasLinesFor(unissued())
                        : toRetry_.ready(raisedMib) > 0 || hasLinesFor(1)) {
      const bool wasFull = toRetry_.isFull();
      start(takeReadyTask(raisedMib), grant);
      passOverCancelled();
      // An ask that crossed a grant counts one too many, and could have others preempted for it.
      asksOutdated_ |= (batch_.getMaxRunning() > 0 || raisedMib != 0) && startable(raisedMib) == 0;
      asksOutdated_ |= wasFull && !toRetry_.isFull();
    } else {
      break;
    }
  }
}

void BatchMaster::beforeSending() {
  if (!registered() || finishing()) {
    return;
  }
  if (!stopping_ && std::exchange(specIsNew_, false)) {
    endUnwantedTasks();
  }
  useGrants();
  fetchLines();
  if (std::exchange(asksOutdated_, false)) {
    ask();
  }
  if (waiting() == 0 && running_.empty()) {
    finish(true, 0, "");  // The manager has the results, and draws the conclusion.
  }
}

void BatchMaster::ask() {
  for (int64_t next = toRetry_.raisedAbove(0); next != 0 && startable(next) > 0;
       next = toRetry_.raisedAbove(next)) {
    raisedAsks_.insert(next);
  }
  for (const int64_t raisedMib : raisedAsks_) {
    askFor(raisedMib);
  }
  std::erase_if(raisedAsks_, [this](int64_t raisedMib) { return startable(raisedMib) == 0; });
  askFor(0);
}

void BatchMaster::askFor(int64_t raisedMib) {
  const size_t tasks = isGang() && !running_.empty() ? 0 : startable(raisedMib);
  const auto granted =
      static_cast<size_t>(std::ranges::count_if(unusedGrants_, [&](const auto& grant) {
        return raisedMemoryOf(grant->getContainer()) == raisedMib;
      }));
  for (const auto& wanted : asksFor(*spec_, tasks - std::min(tasks, granted))) {
    tell([&](Draft out) {
      out.setAsk(*wanted);
      out.getAsk().getSize().setMemoryMib(raisedMib == 0 ? usualMemoryMib() : raisedMib);
      out.getAsk().setPriority(raisedMib == 0 ? 0 : kRaisedAskPriority);
      out.getAsk().setRequestId(static_cast<uint64_t>(raisedMib));
    });
  }
}

BatchMaster::Task BatchMaster::takeReadyTask(int64_t raisedMib) {
  if (toRetry_.ready(raisedMib) > 0) {
    return toRetry_.takeReady(raisedMib);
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
    copyWithoutRun(*task, out);
    advanceTask(out, TaskEvent::kStarted);
    out.setRuns(task->getRuns() + 1);
    const int64_t memoryMib = grant.getContainer().getSize().getMemoryMib();
    out.setMemoryMib(memoryMib > range_.startMib ? memoryMib : 0);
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
    linesRequested_ = issued_ + lines_.size();
    tell([&](Draft out) { out.setReadLines(*linesRequested_); });
  }
}

void BatchMaster::receiveLines(wire::Page::Reader page) {
  // Tasks may have been passed over while their lines were on the way.
  const size_t needed = issued_ + lines_.size();
  const size_t passedOver = needed - std::exchange(linesRequested_, std::nullopt).value_or(needed);
  if (page.getLines().size() == 0) {
    finish(false, 1,
           page.hasError() ? str(page.getError()) : "its input has fewer lines than it has tasks");
  }
  // A client that names no input does not say which blank lines it skipped, either.
  const bool numbered = batch_.hasInputName() && page.hasLineNumbers();
  for (unsigned index = 0; index < page.getLines().size(); ++index) {
    lines_.emplace_back(str(page.getLines()[index]), numbered ? page.getLineNumbers()[index] : 0);
  }
  dropLines(passedOver);
}

void BatchMaster::dropLines(size_t count) {
  lines_.erase(lines_.begin(),
               lines_.begin() + static_cast<ptrdiff_t>(std::min(count, lines_.size())));
}

}  // namespace heddle
