#include "runtime/node/launch/process_driver.hpp"

#include <csignal>

#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fmt/format.h>

#include "actors/model/error.hpp"
#include "actors/model/node_faults.hpp"
#include "runtime/config/units.hpp"
#include "runtime/net/event_loop.hpp"
#include "runtime/net/frame.hpp"
#include "runtime/node/files/staging.hpp"
#include "runtime/node/health/disks.hpp"
#include "runtime/node/launch/container_start.hpp"
#include "runtime/node/launch/subprocess.hpp"
#include "runtime/node/logs/capture.hpp"
#include "runtime/node/logs/pipe_readers.hpp"
#include "runtime/node/logs/stdin_pipe.hpp"

namespace heddle {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;
using wire::ExitReason;

constexpr milliseconds kDefaultGrace{5000};
constexpr milliseconds kStragglerTime{250};         // For what the first process leaves behind.
constexpr std::chrono::seconds kFilterSilence{30};  // For those that filter its output.
constexpr std::chrono::minutes kFilterTime{10};
constexpr std::chrono::seconds kReaderCalmTime{1};  // So that a slow reader causes few reports.
constexpr milliseconds kKillInterval{50};
constexpr milliseconds kReaderPollInterval{5};
constexpr int64_t kLeastFetcherMib = 1024;  // Hadoop's are JVMs.
constexpr auto kNever = Clock::time_point::max();

class Run {
public:
  // Throws Error, as `begin` does, if the node is at fault.
  Run(wire::Launch::Reader launch, const Account& user, const RunContext& context)
      : launch_(launch),
        container_(launch.getGrant().getContainer()),
        context_(context),
        started_(startedReport(launch, wallClockMs())),
        out_(captureOf(wire::Stream::OUT)),
        err_(captureOf(wire::Stream::ERR)),
        start_{containerCommand(launch, user, context.privateFolder->path(), context.mark), user,
               out_.inlet(), err_.inlet()} {
    if (start_.command.timeLimit.count() > 0) {
      timeUp_ = Clock::now() + start_.command.timeLimit;
    }
    if (start_.command.stdinSource != wire::StdinSource::NONE) {
      in_.emplace(context.folder.logs(), container_, start_.command.stdinSource);
    }
  }

  void begin() {
    if (launch_.hasFiles() && !stage()) {
      return;
    }
    enclose(0);
    start_.in = in_ ? in_->outlet() : -1;
    const auto process = startProcess(start_);
    if (const auto* failure = std::get_if<StartFailure>(&process)) {
      exit_ = explainStartFailure(*failure, start_, view(container_.getNode()));
    } else {
      first_ = std::get<pid_t>(process);
    }
  }

  Report complete() {
    out_.closeInlet();
    err_.closeInlet();
    watchOver();
    Exit exit = exit_.value_or(Exit::imposed(ExitReason::LOST, "its first process vanished"));
    for (Capture* capture : {&out_, &err_}) {
      capture->drain();
      if (!capture->problem().empty()) {
        if (exit.reason == ExitReason::EXITED || exit.reason == ExitReason::SIGNALLED) {
          exit = {ExitReason::OUTPUT_LOST, 1};
        }
        exit.diagnostics = capture->problem();
      }
    }
    if (enclosed_) {
      context_.isolator.close(reaped_, usage_, exit);
    }
    if (published_) {
      unlink(usageFile(context_.folder.logs(), container_).c_str());
    }
    usage_.memoryBytes = 0;
    // So that a jump of the wall clock is not counted as time that it ran.
    const uint64_t ranMs = std::chrono::floor<milliseconds>(Clock::now() - begun_).count();
    return endedReport(liveReport(), exit, started_->getStartedAt() + ranMs).with([&](auto out) {
      if (!exit.succeeded() && err_.bytes() > 0) {
        out.setStderrTail(asData(err_.lastLines()));
      }
    });
  }

private:
  enum class Phase : uint8_t { kRunning, kFlushing, kTerminating, kKilling, kStuck };

  [[nodiscard]] Capture captureOf(wire::Stream stream) const {
    return {LogFile(context_.folder.logs(), container_, stream),
            context_.settings->getLogMib() * limits::kMib, launch_.getCommand().getAwaitsReader()};
  }

  void enclose(int64_t leastMib) {
    const auto size = container_.getSize();
    start_.entrance = context_.isolator.open(
        {std::max(size.getMemoryMib(), leastMib) * limits::kMib, size.getMilliCores(),
         context_.settings->getCapCores(), context_.settings->getProcesses()});
    enclosed_ = true;
    nextSample_ = Clock::now() + milliseconds(100);
  }

  // False if the container is already over.
  bool stage() {
    for (const auto file : launch_.getFiles()) {
      if (file.isUrl() && !enclosed_) {
        enclose(kLeastFetcherMib);
      }
    }
    const Forked stager([&] {
      close(kKeeperSocket);
      unblockSignals();
      stageFiles(
          {context_.folder, *context_.settings, launch_, start_, context_.privateFolder->path()});
    });
    first_ = stager.pid();
    staging_ = true;
    watchOver();
    staging_ = false;
    if (std::exchange(enclosed_, false)) {
      context_.isolator.close(reaped_, usage_, *exit_);
    }
    nextSample_ = kNever;
    if (exit_->reason != ExitReason::EXITED && exit_->reason != ExitReason::SIGNALLED) {
      return false;
    }
    if (!exit_->succeeded()) {
      const bool nodesFault = exit_->status == kNodeFaultStatus;
      exit_ = Exit::imposed(nodesFault ? ExitReason::NODE_FAILED : ExitReason::LAUNCH_FAILED,
                            stager.problem(*exit_));
      return false;
    }
    exit_.reset();
    reaped_ = {};
    usage_ = {};
    phase_ = Phase::kRunning;
    return true;
  }

  void watchOver() {
    deadline_ = timeUp_;
    while (reap()) {
      waitForEvent();
      stopIfOutputIsLost();
      if (Clock::now() >= nextSample_) {
        sample();
      }
      if (Clock::now() >= deadline_) {
        escalate();
      }
      reportWaitForReader();
    }
  }

  void reportWaitForReader() {
    if (out_.paused() || err_.paused()) {
      lastPause_ = Clock::now();
    }
    if (const bool waits = Clock::now() < lastPause_ + kReaderCalmTime;
        phase_ != Phase::kStuck && std::exchange(awaitsReader_, waits) != waits) {
      tellKeeper(started_.with([&](auto out) { out.setAwaitsReader(waits); }));
    }
  }

  static void tellKeeper(const Report& report) {
    std::ignore = writeFrame(kKeeperSocket,
                             Message::build([&](Draft out) { out.setContainerChanged(*report); }));
  }

  // This run cannot count, so the sooner it ends the sooner another can begin.
  void stopIfOutputIsLost() {
    const std::string& problem = out_.problem().empty() ? err_.problem() : out_.problem();
    if (phase_ <= Phase::kFlushing && !problem.empty()) {
      reportDiskProblem(context_.folder, *context_.settings);
      terminate({ExitReason::OUTPUT_LOST, 1, problem}, kDefaultGrace);
    }
  }

  // False once there are no children at all.
  bool reap() {
    int status = 0;
    rusage used{};
    pid_t pid = 0;
    while ((pid = wait4(-1, &status, WNOHANG | __WALL, &used)) > 0) {
      reaped_.add(used);
      if (pid == first_ && !exit_) {
        exit_ = exitFromWaitStatus(status);
        deadline_ = Clock::now() + kStragglerTime;
      }
    }
    return pid == 0;
  }

  void waitForEvent() {
    std::array<pollfd, 6> sources{{{out_.source(), POLLIN, 0},
                                   {err_.source(), POLLIN, 0},
                                   {context_.childSignals, POLLIN, 0},
                                   {keeperAlive_ ? kKeeperSocket : -1, POLLIN, 0},
                                   {enclosed_ ? context_.isolator.alarm() : -1, POLLIN, 0},
                                   {in_ ? in_->listener() : -1, POLLIN, 0}}};
    const bool paused = out_.paused() || err_.paused();
    poll(sources.data(), sources.size(),
         pollTimeUntil(std::min({deadline_, nextSample_, in_ ? in_->due() : kNever,
                                 paused ? Clock::now() + kReaderPollInterval : kNever})));
    if (sources[4].revents != 0) {
      sample();
    }
    sources[0].revents != 0 ? static_cast<void>(out_.pump()) : out_.trim();
    sources[1].revents != 0 ? static_cast<void>(err_.pump()) : err_.trim();
    if (in_ && (sources[5].revents != 0 || Clock::now() >= in_->due())) {
      feed();
    }
    if (signalfd_siginfo signal{}; sources[2].revents != 0) {
      std::ignore = read(context_.childSignals, &signal, sizeof(signal));
    }
    // The program that has already ended keeps its result; its stager has none to keep.
    if (sources[3].revents != 0 && reap()) {
      obey(readFrame(kKeeperSocket));
    }
  }

  void feed() {
    in_->advance();
    if (in_->starved() && !exit_) {
      terminate({ExitReason::INPUT_LOST, 1,
                 "it needed more of its stdin, and the command that sent that has gone; keep that "
                 "command running, or have the task read a file"},
                kDefaultGrace);
    }
  }

  void sample() {
    const Usage before = usage_;
    if (const auto broken = context_.isolator.sample(reaped_, usage_);
        broken && phase_ < Phase::kKilling) {
      terminate(*broken, {});
      escalate();  // Now, before a script goes on to its next step.
    }
    nextSample_ = Clock::now() + context_.isolator.samplePause();
    if (usage_ != before || !published_) {
      overwrite(usageFile(context_.folder.logs(), container_), liveReport().bytes());
      published_ = true;
    }
  }

  void obey(const std::optional<Message>& order) {
    if (!order) {
      keeperAlive_ = false;
      terminate(Exit::imposed(ExitReason::LOST, "its keeper died"), {});
    } else if (const auto stop = (*order)->getStop();
               ContainerId::from(stop.getContainer()) == ContainerId::of(container_)) {
      terminate(Exit::imposed(stop.getReason(), str(stop.getDiagnostics())),
                milliseconds(stop.getGraceMs()));
    }
  }

  void terminate(const Exit& reason, milliseconds grace) {
    // A success is none while its output is still on its way.
    const bool cutsOutput = exit_ && exit_->succeeded() && phase_ <= Phase::kFlushing &&
                            !outputFiltersAmong(descendantsOf(getpid()), pipes()).empty();
    exit_ = staging_ || cutsOutput ? reason : exit_.value_or(reason);
    beginTerminating(grace);
  }

  void beginTerminating(milliseconds grace) {
    if (phase_ <= Phase::kFlushing) {
      phase_ = Phase::kTerminating;
      deadline_ = kNever;
      if (grace.count() > 0) {
        signalAll({SIGTERM, SIGCONT});
      }
    }
    deadline_ = std::min(deadline_, Clock::now() + grace);
  }

  [[nodiscard]] StandardPipes pipes() const {
    return {in_ ? in_->name() : "", out_.pipeName(), err_.pipeName()};
  }

  // Once the first process has ended, the others are stopped. The filters of its output then see
  // the end of their input, and are given time to finish.
  void awaitFilters() {
    const auto now = Clock::now();
    const auto processes = descendantsOf(getpid());
    const auto filters = outputFiltersAmong(processes, pipes());
    if (phase_ == Phase::kRunning) {
      phase_ = Phase::kFlushing;
      flushingSince_ = lastOutput_ = now;
      noteLostWriters(processes, filters);
      if (!filters.empty()) {
        signalAll({SIGTERM, SIGCONT}, filters);
      }
    } else if (now >= flushingSince_ + kDefaultGrace) {
      signalAll({SIGKILL}, filters);
    }
    if (const uint64_t bytes = out_.bytes() + err_.bytes();
        std::exchange(bytesFlushed_, bytes) != bytes || awaitsReader_) {
      lastOutput_ = now;
    }
    deadline_ = now + kStragglerTime;
    if (filters.empty()) {
      beginTerminating(kDefaultGrace);
    } else if (now >= std::min(lastOutput_ + kFilterSilence,
                               std::max(flushingSince_, lastPause_) + kFilterTime)) {
      terminate({ExitReason::OUTPUT_CUT, 1,
                 "a process that filters its output did not finish after it, and was stopped; "
                 "close that filter's input and 'wait' for it"},
                kDefaultGrace);
    }
  }

  void noteLostWriters(const std::vector<pid_t>& processes, const std::set<pid_t>& filters) {
    for (const pid_t pid : processes) {
      if (exit_->succeeded() && !filters.contains(pid) && holdsOutput(pid, pipes())) {
        exit_->diagnostics = fmt::format(
            "it left '{}' running, which was stopped; if that had more to print, 'wait' for it",
            processName(pid));
      }
    }
  }

  void escalate() {
    if (phase_ <= Phase::kFlushing) {
      if (!exit_ || Clock::now() >= timeUp_) {
        terminate(Exit::imposed(ExitReason::TIMED_OUT,
                                fmt::format("it ran for {}; raise --time-limit",
                                            durationText(start_.command.timeLimit))),
                  kDefaultGrace);
      } else if (staging_) {
        beginTerminating(kDefaultGrace);
      } else {
        awaitFilters();
      }
      return;
    }
    if (phase_ == Phase::kTerminating) {
      phase_ = Phase::kKilling;
      stuckAt_ = Clock::now() + kStuckTime;
      if (enclosed_) {
        context_.isolator.forbidForks();
      }
    } else if (phase_ == Phase::kKilling && Clock::now() >= stuckAt_) {
      phase_ = Phase::kStuck;
      tellKeeper(stuckReport(started_, descendantsOf(getpid())));
    }
    signalAll({SIGKILL});  // Again and again, for those that were forking at the time.
    deadline_ = Clock::now() + (phase_ == Phase::kStuck ? milliseconds(kStuckTime) : kKillInterval);
  }

  static void signalAll(std::initializer_list<int> signals, const std::set<pid_t>& spared = {}) {
    for (const pid_t pid : descendantsOf(getpid(), spared)) {
      for (const int signal : signals) {
        kill(pid, signal);
      }
    }
  }

  [[nodiscard]] Report liveReport() const {
    return started_.with([&](wire::ContainerReport::Builder out) {
      out.setStdoutBytes(out_.bytes());
      out.setStderrBytes(err_.bytes());
      out.setStdinBytes(in_ ? in_->bytesRead() : 0);
      if (enclosed_) {
        out.initUsage().setMemoryBytes(usage_.memoryBytes);
        out.getUsage().setPeakBytes(usage_.peakBytes);
        out.getUsage().setCpuMicros(usage_.cpuMicros);
      }
    });
  }

  wire::Launch::Reader launch_;
  wire::Container::Reader container_;
  const RunContext& context_;
  Report started_;
  Clock::time_point begun_ = Clock::now();
  Capture out_;
  Capture err_;
  std::optional<StdinPipe> in_;
  Start start_;
  pid_t first_ = 0;
  Phase phase_ = Phase::kRunning;
  Clock::time_point timeUp_ = kNever;
  Clock::time_point deadline_ = kNever;
  Clock::time_point nextSample_ = kNever;
  Clock::time_point stuckAt_ = kNever;
  Clock::time_point lastPause_ = Clock::time_point::min();
  Clock::time_point flushingSince_;
  Clock::time_point lastOutput_;
  uint64_t bytesFlushed_ = 0;
  std::optional<Exit> exit_;
  Reaped reaped_;
  Usage usage_;
  bool staging_ = false;
  bool enclosed_ = false;
  bool published_ = false;
  bool awaitsReader_ = false;
  bool keeperAlive_ = true;
};

}  // namespace

Report runContainer(wire::Launch::Reader launch, RunContext& context) {
  const auto container = launch.getGrant().getContainer();
  const auto refuse = [&](ExitReason reason, const std::string& why) {
    return endedReport(startedReport(launch, wallClockMs()), Exit::imposed(reason, why),
                       wallClockMs());
  };
  const std::string name = str(container.getUser());
  const auto user = name == ownAccount().name ? ownAccount() : findAccount(name);
  if (!user) {
    return refuse(ExitReason::LAUNCH_FAILED,
                  fmt::format("{} has no user named {}; create the account there",
                              view(container.getNode()), name));
  }
  if (launch.getRemote() && user->isSystem() &&
      std::ranges::count(strings(context.settings->getSystemUsers()), name) == 0) {
    return refuse(
        ExitReason::LAUNCH_FAILED,
        fmt::format("{} is a system account on {}, which takes no remote work for it; use "
                    "a person's account, or list it in node.system_users",
                    name, view(container.getNode())));
  }
  if (launch.getCommand().getArguments().size() == 0) {
    return refuse(ExitReason::LAUNCH_FAILED, "its command is empty");
  }
  auto& folder = context.privateFolder;
  std::optional<Run> run;
  try {
    if (!folder || folder->owner() != user->uid || !std::filesystem::exists(folder->path())) {
      folder.emplace(context.folder.work(), *user);
    }
    run.emplace(launch, *user, context).begin();
  } catch (const Error& error) {
    return refuse(ExitReason::NODE_FAILED,
                  fmt::format("{} {}", view(container.getNode()), error.what()));
  }
  return run->complete();
}

Report stuckReport(const Report& started, const std::vector<pid_t>& survivors) {
  constexpr size_t kMostNamed = 5;
  std::vector<std::string> names;
  for (const pid_t pid : survivors) {
    if (const std::string name = processName(pid); !name.empty() && names.size() < kMostNamed) {
      names.push_back(fmt::format("{} ({})", pid, name));
    }
  }
  return started.with([&](auto out) {
    out.setStuck(fmt::format("process {}{} cannot be killed", fmt::join(names, ", "),
                             survivors.size() > kMostNamed ? " and others" : ""));
  });
}

}  // namespace heddle
