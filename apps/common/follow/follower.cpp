#include "apps/common/follow/follower.hpp"

#include "actors/model/error.hpp"

namespace heddle {
namespace {

constexpr std::chrono::seconds kAttachedPatience{90};
constexpr std::chrono::seconds kOneOffPatience{3};
constexpr std::chrono::seconds kSignOfLifeInterval{30};
constexpr auto kWatchInterval = 1 * kj::SECONDS;
constexpr auto kStreamInterval = 100 * kj::MILLISECONDS;
constexpr auto kDrainInterval = 10 * kj::MILLISECONDS;

bool hasResult(wire::Task::Reader task) {
  return task.getState() != wire::TaskState::PENDING && task.getState() != wire::TaskState::RUNNING;
}

bool expectsReruns(wire::AppReport::Reader app) {
  return app.getTasks().getRetries() > 0 || app.getSizing().getMaxMemoryMib() > 0;
}

// A batch of one task is streamed as that task, unless `heddle run` gave it retries or a range of
// memory: no run of it is then known to count until it has ended.
LogOptions choosingLoneTask(LogOptions options, wire::AppReport::Reader app) {
  const auto tasks = app.getTasks();
  if (app.getKind() == wire::MasterKind::BATCH && tasks.getTotal() == 1 && !options.stream &&
      (!expectsReruns(app) || !options.awaited)) {
    options.task = tasks.getFirst();
  }
  return options;
}

}  // namespace

Follower::Follower(WireClient& client, InteractiveTerminal& terminal, const AppReport& app,
                   const LogOptions& options, StdinFeed* feed)
    : client_(client),
      app_(AppId::from(app->getId())),
      options_(choosingLoneTask(options, *app)),
      subject_(!options_.container.empty()                 ? Subject::kContainer
               : options_.task                             ? Subject::kTask
               : app->getKind() == wire::MasterKind::BATCH ? Subject::kBatch
                                                           : Subject::kMasters),
      reruns_(subject_ == Subject::kTask && !expectsReruns(*app) && !options_.lastLines
                  ? LiveOutput::Reruns::kReplace
                  : LiveOutput::Reruns::kAppend),
      logs_(client, terminal, options_, options_.follow ? kAttachedPatience : kOneOffPatience),
      live_(logs_, reruns_),
      batch_(logs_, *app),
      feed_(feed) {
  if (options_.awaited) {
    background_.add(showReaderAlive());
  }
}

kj::Promise<void> Follower::showReaderAlive() {
  return client_.loop()
      .after(kSignOfLifeInterval)
      .then([this] { return logs_.showReaderAlive(app_); })
      .catch_([](kj::Exception&&) {})  // Whatever prints the output meets the same trouble.
      .then([this] { return showReaderAlive(); });
}

bool Follower::update(wire::AppReport::Reader app) {
  if (subject_ == Subject::kContainer) {
    return show(findContainer());
  }
  if (subject_ == Subject::kTask || (subject_ == Subject::kBatch && feed_ != nullptr)) {
    task_ = findTask(app, options_.task.value_or(app.getTasks().getFirst()));
  }
  if (feed_ != nullptr) {
    feed(app);
  }
  if (subject_ == Subject::kTask) {
    return showTask(app) || isFinished(app) || isTaskSkipped(app);
  }
  if (subject_ == Subject::kMasters) {
    showMasters(app);
  } else if (options_.stream) {
    streamBatch(app);
  } else {
    showBatch(app);
  }
  return isFinished(app);
}

void Follower::feed(wire::AppReport::Reader app) {
  if (task_) {
    feed_->update(Report(task_->getRun()));
  } else if (latestAttemptOf(app).hasMaster()) {
    feed_->update(Report(latestAttemptOf(app).getMaster()));
  }
}

kj::Promise<void> Follower::whenDue() {
  return batchDue_ ? client_.loop().timer().atTime(*batchDue_) : live_.whenArrived();
}

void Follower::proceed() {
  live_.printArrived();
  kj::Timer& timer = client_.loop().timer();
  if (!batchDue_ || timer.now() < *batchDue_) {
    return;
  }
  if (options_.stream) {
    const bool more = stream_.printOpenTasks();
    batchDue_ = timer.now() + (more ? kDrainInterval : kStreamInterval);
    return;
  }
  if (options_.awaited) {
    batch_.drainPaused();
  } else {
    batch_.printOverdue();
  }
  batchDue_ = timer.now() + (options_.awaited ? kDrainInterval : kWatchInterval);
}

bool Follower::show(const Report& run, const std::string& heading) {
  if (run->hasExit() || !options_.follow) {
    live_.finish(run, heading);
  } else {
    live_.follow(run, heading);
  }
  return run->hasExit();
}

bool Follower::showTask(wire::AppReport::Reader app) {
  const bool appends = reruns_ == LiveOutput::Reruns::kAppend;
  const Report run(task_->getRun());
  const Report earlier = live_.unfinished();
  if (appends && task_ && earlier && ContainerId::of(*earlier) != ContainerId::of(*run)) {
    if (const Report ended = client_.endedContainer(ContainerId::of(*earlier))) {
      live_.finish(ended);
    }
  }
  const bool runsAgain = task_->getState() == wire::TaskState::PENDING;
  if (!task_ || (runsAgain && options_.follow && !appends)) {
    return false;
  }
  std::string heading;
  if (runsAgain && !options_.follow && !isFinished(app)) {
    heading = fmt::format("task {} waits to run again; this is its run {}:", task_->getIndex(),
                          task_->getRuns());
  } else if (appends && shownRun_ != 0 && shownRun_ != task_->getRuns()) {
    heading = fmt::format("task {}, run {}:", task_->getIndex(), task_->getRuns());
  }
  shownRun_ = task_->getRuns();
  show(run, heading);
  return hasResult(*task_);
}

// Whether the task was cancelled before it started, so that it will never have a result.
bool Follower::isTaskSkipped(wire::AppReport::Reader app) {
  const uint32_t skipped = app.getTasks().getSkipped();
  if (task_ || !options_.task || std::exchange(skipped_, skipped) == skipped) {
    return false;
  }
  const uint32_t index = *options_.task;
  const TaskReport task = taskFoundIn(
      *client_.call([&](Draft out) { writeTaskQuery(app_, {}, index, 1, out); }), index);
  return task->getState() == wire::TaskState::STOPPED && !task->hasRun();
}

void Follower::showMasters(wire::AppReport::Reader app) {
  const uint32_t latest = latestAttemptOf(app).getNumber();
  const auto showAttempt = [&](const Report& master) {
    const uint32_t number = ContainerId::of(*master).attempt;
    // An earlier master that is still dying gives way to its successor.
    if (number > attemptsShown_ &&
        (show(master, latest > 1 ? fmt::format("attempt {}:", number) : "") || number < latest)) {
      attemptsShown_ = number;
    }
  };
  // A report lists only the last few attempts.
  if (const uint32_t listed = app.getAttempts()[0].getNumber(); listed > attemptsShown_ + 1) {
    for (const Report& report : client_.containers(app_)) {
      if (report->getContainer().getHoldsMaster() && ContainerId::of(*report).attempt < listed) {
        showAttempt(report);
      }
    }
    attemptsShown_ = listed - 1;
  }
  for (const auto attempt : app.getAttempts()) {
    if (attempt.hasMaster()) {
      showAttempt(Report(attempt.getMaster()));
    }
  }
}

void Follower::showBatch(wire::AppReport::Reader app) {
  if (!options_.follow) {
    const auto open = client_.openTasks(app_);
    batch_.update(*client_.status(app_));
    batch_.flush(open);
    return;
  }
  batch_.update(app);
  if (isFinished(app)) {
    batch_.flush({});  // Those behind a task that never had a result.
  } else if (options_.awaited && app.getAwaitingReader() == 0) {
    batchDue_.reset();
  } else if (!batchDue_) {
    batchDue_ = client_.loop().timer().now();
  }
}

void Follower::streamBatch(wire::AppReport::Reader app) {
  stream_.update(app);
  if (!options_.follow && !isFinished(app)) {
    stream_.printOpenTasks();
    stream_.update(*client_.status(app_));
  }
  if (!options_.follow || isFinished(app)) {
    stream_.flush();
  } else if (!batchDue_) {
    batchDue_ = client_.loop().timer().now();
  }
}

Report Follower::findContainer() {
  for (const Report& report : client_.containers(app_)) {
    if (ContainerId::of(*report).text() == options_.container) {
      return report;
    }
  }
  throw Error("{} has no container {}; 'heddle status {} --containers' lists them", app_.text(),
              options_.container, app_.number);
}

// Empty if the task has yet to be issued.
TaskReport Follower::findTask(wire::AppReport::Reader app, uint32_t index) {
  if (hasResult(*task_)) {
    return task_;
  }
  const auto tasks = app.getTasks();
  const uint32_t results = resultsOf(app);
  if (results < tasks.getTotal() && app.getStartedAt() != 0) {
    const auto open = client_.openTasksFrom(app_, index);
    if (!open.empty() && open.front()->getIndex() == index) {
      return open.front();
    }
  }
  // One that was open when `app` was written may have ended since.
  if (results == 0 && tasks.getRunning() == 0) {
    return {};
  }
  if (tasks.getTotal() > 1) {
    return client_.resultOf(app_, index);
  }
  // A search would take the store a second read.
  const auto only = client_.results(app_, 0);
  return !only.empty() && only.front()->getIndex() == index ? only.front() : TaskReport();
}

}  // namespace heddle
