#include "actors/node/container/life.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "actors/model/error.hpp"
#include "actors/model/ids.hpp"
#include "actors/model/node_faults.hpp"
#include "actors/model/text.hpp"
#include "actors/policy/time_bounds.hpp"

namespace heddle::node {
namespace {

using std::chrono::milliseconds;
using wire::ExitReason;

// What the first process leaves behind has this long to end by itself.
constexpr milliseconds kLeftoverTime{250};
constexpr int64_t kLeastFetcherMib = 1024;  // Hadoop's fetch commands are JVMs.

// As opposed to one that Heddle imposed.
bool isOwnExit(const Exit& exit) {
  return exit.reason == ExitReason::EXITED || exit.reason == ExitReason::SIGNALLED;
}

// Zero if it has none.
milliseconds ownGraceOf(wire::Launch::Reader launch) {
  return milliseconds(std::min(launch.getCommand().getGraceMs(), limits::kTimeLimitMs));
}

}  // namespace

ContainerLife::ContainerLife(ContainerDriver& driver, wire::Launch::Reader launch,
                             wire::NodeSettings::Reader settings, uint64_t startedAt)
    : driver_(driver),
      launch_(launch),
      settings_(settings),
      report_(startedReport(launch, startedAt)),
      begunAt_(driver.now()) {}

// Staging and starting

void ContainerLife::begin() {
  if (std::string why = refusal(); !why.empty()) {
    fail(Exit::imposed(ExitReason::LAUNCH_FAILED, std::move(why)));
    return;
  }
  try {
    prepare();
    if (launch_.hasFiles()) {
      stage();
      return;
    }
  } catch (const Error& error) {
    fail(nodeFailure(error));
    return;
  }
  start();
}

std::string ContainerLife::refusal() {
  using AccountKind = ContainerDriver::AccountKind;
  const auto user = view(report_->getContainer().getUser());
  const auto nodeName = view(report_->getContainer().getNode());
  const AccountKind account = driver_.findAccount();
  if (account == AccountKind::kMissing) {
    return fmt::format("{} has no user named {}; create the account there", nodeName, user);
  }
  if (account == AccountKind::kSystem && launch_.getRemote() &&
      std::ranges::count(strings(settings_.getSystemUsers()), user) == 0) {
    return fmt::format(
        "{} is a system account on {}, which takes no remote work for it; use a person's account, "
        "or list it in node.system_users",
        user, nodeName);
  }
  return launch_.getCommand().getArguments().size() == 0 ? "its command is empty" : "";
}

void ContainerLife::prepare() {
  const auto command = launch_.getCommand();
  const auto streams = driver_.prepare();
  const Instant now = driver_.now();
  output_.emplace(streams, settings_.getLogMib() * limits::kMib, command.getAwaitsReader());
  if (streams.in != nullptr) {
    stdin_.emplace(*streams.in, command.getStdinSource(), now);
  }
  timeLimit_.start(now);
  deadline_ = timeLimit_.endsAt();
}

void ContainerLife::stage() {
  for (const auto file : launch_.getFiles()) {
    if (file.isUrl()) {  // It is fetched by a command that runs as the user.
      applyLimits(kLeastFetcherMib);
      break;
    }
  }
  driver_.stage();
}

void ContainerLife::finishStaging() {
  Exit exit = *std::exchange(exit_, std::nullopt);
  std::string problem = exit.diagnostics;
  if (limits_) {
    limits_->judgeEnd(driver_.releaseLimits(), exit);
    limits_.reset();
  }
  if (exit.succeeded()) {
    termination_ = {};
    deadline_ = timeLimit_.endsAt();
    start();
  } else if (isOwnExit(exit)) {
    const bool nodesFault = exit.status == kNodeFaultStatus;
    fail(Exit::imposed(nodesFault ? ExitReason::NODE_FAILED : ExitReason::LAUNCH_FAILED,
                       std::move(problem)));
  } else {
    fail(std::move(exit));
  }
}

void ContainerLife::start() {
  advanceBy(LifeEvent::kStaged);
  std::optional<Exit> failure;
  try {
    applyLimits(0);
    failure = driver_.start();
  } catch (const Error& error) {
    failure = nodeFailure(error);
  }
  if (failure) {
    fail(std::move(*failure));
  } else {
    advanceBy(LifeEvent::kStarted);
    timeLimit_.dropOverdueWarning(driver_.now());
  }
}

void ContainerLife::applyLimits(int64_t leastMib) {
  const auto size = report_->getContainer().getSize();
  const ContainerLimits allowed{std::max(size.getMemoryMib(), leastMib) * limits::kMib,
                                size.getMilliCores(), settings_.getCapCores(),
                                settings_.getProcesses()};
  driver_.applyLimits(allowed);
  limits_.emplace(allowed, driver_.now());
}

Exit ContainerLife::nodeFailure(const std::exception& error) const {
  return Exit::imposed(ExitReason::NODE_FAILED,
                       fmt::format("{} {}", view(report_->getContainer().getNode()), error.what()));
}

void ContainerLife::fail(Exit exit) {
  advanceBy(LifeEvent::kFailed);
  exit_ = std::move(exit);
  clean();
}

// Events

void ContainerLife::onOrder(Received order) {
  if (subjectOf(order) != ContainerId::of(*report_)) {
    return;
  }
  if (order.isSetTimeLimit()) {
    changeTimeLimit(order.getSetTimeLimit().getTimeLimitMs());
  } else if (!order.isSignal()) {
    onStop(order.getStop());
  } else if (hasProcesses() && state_ != LifeState::kStaging) {
    driver_.notify(order.getSignal().getSignal());
  }
}

// A kill brings its application's grace, and a master may have given the container a shorter one.
void ContainerLife::onStop(wire::Stop::Reader order) {
  if (ContainerId::from(order.getContainer()) == ContainerId::of(*report_)) {
    const milliseconds allowed(order.getGraceMs());
    const milliseconds own = ownGraceOf(launch_);
    stop(Exit::imposed(order.getReason(), str(order.getDiagnostics())),
         own.count() > 0 && honoursOwnGrace(order.getReason()) ? std::min(own, allowed) : allowed);
  }
}

void ContainerLife::changeTimeLimit(uint64_t timeLimitMs) {
  if (state_ >= LifeState::kStopping || !timeLimit_.change(timeLimitMs)) {
    return;
  }
  if (!exit_) {
    deadline_ = timeLimit_.endsAt();
  }
  report_ = report_.with([&](auto out) { out.getContainer().setTimeLimitMs(timeLimitMs); });
  reportChange();
}

void ContainerLife::reportChange() {
  driver_.tellKeeper(Message::build([&](Draft out) {
    out.setContainerChanged(*report_);
    out.getContainerChanged().setAwaitsReader(output_->awaitsReader());
  }));
}

void ContainerLife::onKeeperLost() {
  stop(Exit::imposed(ExitReason::LOST, "its keeper died"), {});
}

void ContainerLife::onFirstProcessEnded(Exit exit) {
  if (!exit_) {
    exit_ = std::move(exit);
    deadline_ = driver_.now() + kLeftoverTime;
    advanceBy(LifeEvent::kFirstProcessEnded);  // Staging goes on until all its processes are gone.
  }
}

void ContainerLife::onProcessesGone() {
  if (state_ == LifeState::kStaging && exit_) {
    finishStaging();
  } else if (advanceBy(LifeEvent::kProcessesGone)) {
    clean();
  }
}

void ContainerLife::onOutput() {
  if (!hasProcesses()) {
    return;
  }
  // A new report would replace the one that says that it is stuck.
  if (output_->update(driver_.now()) && !termination_.stuck()) {
    reportChange();
  }
  // This run cannot count, so the sooner it ends the sooner another can begin.
  if (state_ != LifeState::kStopping && !output_->problem().empty()) {
    reportDiskProblem();
    stop({ExitReason::OUTPUT_LOST, 1, output_->problem()}, kDefaultGrace);
  }
}

void ContainerLife::onLimitAlarm() {
  if (hasProcesses() && limits_) {
    measure();
  }
}

bool ContainerLife::onStdinOffer(wire::OfferStdin::Reader offer) {
  // The manager has checked that the sender is the user whom the offer names.
  return hasProcesses() && stdin_ &&
         offer.getContainer().getUser() == report_->getContainer().getUser() &&
         stdin_->onOffer(offer, driver_.now());
}

void ContainerLife::onTimer() {
  const Instant now = driver_.now();
  if (now < nextTimer()) {
    return;
  }
  if (now >= output_->nextTimer()) {
    onOutput();
  }
  if (stdin_) {
    stdin_->onTimer(now);
    if (stdin_->starved() && !exit_) {
      stop({ExitReason::INPUT_LOST, 1,
            "it needed more of its stdin, and the command that sent that has gone; keep that "
            "command running, or have the task read a file"},
           kDefaultGrace);
    }
  }
  if (limits_ && now >= limits_->nextTimer()) {
    measure();
  }
  if (now >= deadline_) {
    onDeadline();
  }
  if (state_ == LifeState::kRunning) {
    timeLimit_.warnIfDue(driver_);
  }
  termination_.onTimer(driver_, report_);
}

Instant ContainerLife::nextTimer() const {
  if (!hasProcesses()) {
    return kNever;
  }
  const Instant warning = state_ == LifeState::kRunning ? timeLimit_.warnsAt() : kNever;
  return std::min({deadline_, warning, termination_.nextTimer(), output_->nextTimer(),
                   stdin_ ? stdin_->nextTimer() : kNever, limits_ ? limits_->nextTimer() : kNever});
}

// Running and stopping

void ContainerLife::onDeadline() {
  if (driver_.now() >= timeLimit_.endsAt()) {
    const milliseconds own = ownGraceOf(launch_);
    stop(Exit::imposed(ExitReason::TIMED_OUT, fmt::format("it ran for {}; raise --time-limit",
                                                          durationText(timeLimit_.length()))),
         own.count() > 0 ? own : kDefaultGrace);
  } else if (state_ == LifeState::kStaging) {
    deadline_ = timeLimit_.endsAt();
    termination_.begin(driver_, kDefaultGrace);  // Of what a fetch command has left behind.
  } else {
    flush();
  }
}

void ContainerLife::flush() {
  switch (filterWait_.check(driver_, *output_, *exit_)) {
    case FilterWait::Progress::kWaiting: deadline_ = driver_.now() + kLeftoverTime; break;
    case FilterWait::Progress::kFinished: stop(*exit_, kDefaultGrace); break;
    case FilterWait::Progress::kTooSlow:
      stop({ExitReason::OUTPUT_CUT, 1,
            "a process that filters its output did not finish after it, and was stopped; close "
            "that filter's input and 'wait' for it"},
           kDefaultGrace);
      break;
  }
}

void ContainerLife::measure() {
  const Measurement measured = driver_.measure();
  if (auto broken = limits_->judge(measured, driver_.now())) {
    stop(std::move(*broken), {});
  }
  if (std::exchange(publishedUsage_, limits_->usage()) != limits_->usage()) {
    driver_.publishUsage(report_.with([this](auto out) { writeFigures(out); }));
  }
}

void ContainerLife::stop(Exit reason, milliseconds grace) {
  if (!hasProcesses()) {
    return;
  }
  if (state_ != LifeState::kStopping && !ownExitStands()) {
    exit_ = std::move(reason);
  }
  advanceBy(LifeEvent::kStop);
  deadline_ = kNever;
  termination_.begin(driver_, grace);
  // With no grace it is killed now, before a script can go on to its next step.
  termination_.onTimer(driver_, report_);
}

// A command that has ended keeps its result, but a success counts only if its output is whole.
bool ContainerLife::ownExitStands() const {
  return state_ == LifeState::kFlushing &&
         (!exit_->succeeded() || filtersAmong(driver_.outputWriters()).empty());
}

// Cleaning

void ContainerLife::clean() {
  Exit& exit = *exit_;
  if (output_) {
    output_->drain(driver_.now());
    if (!output_->problem().empty()) {
      if (isOwnExit(exit)) {
        exit = {ExitReason::OUTPUT_LOST, 1};
      }
      exit.diagnostics = output_->problem();
    }
  }
  if (limits_) {
    limits_->judgeEnd(driver_.releaseLimits(), exit);
  }
  // Not by the wall clock, whose jumps would count as time that it ran.
  const uint64_t ranMs = std::chrono::floor<milliseconds>(driver_.now() - begunAt_).count();
  removeFiles();
  // Launches that can neither find nor make a work folder are left to the manager's quarantine.
  if (exit.reason == ExitReason::OUTPUT_LOST ||
      (exit.reason == ExitReason::NODE_FAILED &&
       driver_.checkWorkFolder() != ContainerDriver::WorkFolder::kMissing)) {
    reportDiskProblem();
  }
  report_ = report_.with([&](wire::ContainerReport::Builder out) {
    out.setFinishedAt(out.getStartedAt() + ranMs);
    exit.write(out.initExit());
    if (output_) {
      writeFigures(out);
      out.setOutputUnsaved(!output_->problem().empty());
      if (!exit.succeeded() && !output_->err().lastLines().empty()) {
        out.setStderrTail(asData(output_->err().lastLines()));
      }
    }
  });
  advanceBy(LifeEvent::kCleaned);
}

// If a command failed on a bad disk, and removing its files cures the disk, the command had filled
// it. Otherwise the node is at fault.
void ContainerLife::removeFiles() {
  Exit& exit = *exit_;
  const bool failedOnBadDisk = isOwnExit(exit) && !exit.succeeded() &&
                               driver_.checkWorkFolder() != ContainerDriver::WorkFolder::kUsable;
  driver_.removeFiles();
  if (!failedOnBadDisk) {
    return;
  }
  if (const auto problem = driver_.diskProblem(ContainerDriver::Disk::kWork); !problem.empty()) {
    exit = {ExitReason::OUTPUT_LOST, 1, fmt::format("it {}, and {}", exit.text(), problem)};
  } else if (exit.diagnostics.empty()) {
    exit.diagnostics = "it had filled the disk of its private folder";
  }
}

// The keeper then takes the node out of service, without waiting for its next health check.
void ContainerLife::reportDiskProblem() {
  for (const auto disk : {ContainerDriver::Disk::kWork, ContainerDriver::Disk::kLogs}) {
    if (const std::string problem = driver_.diskProblem(disk); !problem.empty()) {
      driver_.tellKeeper(
          Message::build([&](Draft out) { out.setHealthProblem(clipped(problem)); }));
      return;
    }
  }
}

void ContainerLife::writeFigures(wire::ContainerReport::Builder out) const {
  out.setStdoutBytes(output_->out().bytes());
  out.setStderrBytes(output_->err().bytes());
  out.setStdinBytes(stdin_ ? stdin_->bytesRead() : 0);
  if (limits_) {
    auto usage = out.initUsage();
    usage.setMemoryBytes(limits_->usage().memoryBytes);
    usage.setPeakBytes(limits_->usage().peakBytes);
    usage.setCpuMicros(limits_->usage().cpuMicros);
  }
}

ContainerId subjectOf(Received order) {
  if (order.isSignal()) {
    return ContainerId::from(order.getSignal().getContainer());
  }
  return ContainerId::from(order.isSetTimeLimit() ? order.getSetTimeLimit().getContainer()
                                                  : order.getStop().getContainer());
}

Exit shepherdLost(std::string_view node, std::string_view why) {
  return cutShortByNode(
      fmt::format("the shepherd that watched over it on {} was lost: {}", node, why));
}

}  // namespace heddle::node
