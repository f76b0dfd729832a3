#include "runtime/exec/container_run.hpp"

#include <csignal>

#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fmt/format.h>

#include "actors/model/error.hpp"
#include "runtime/config/units.hpp"
#include "runtime/exec/capture.hpp"
#include "runtime/exec/container_start.hpp"
#include "runtime/exec/staging.hpp"
#include "runtime/exec/subprocess.hpp"
#include "runtime/net/event_loop.hpp"
#include "runtime/net/frame.hpp"

namespace heddle {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;
using wire::ExitReason;

constexpr milliseconds kDefaultGrace{5000};
constexpr milliseconds kStragglerTime{250};  // For a `tee` or the like to finish after its parent.
constexpr milliseconds kKillInterval{50};
constexpr milliseconds kReaderPollInterval{5};
constexpr int64_t kLeastFetcherMib = 1024;  // Hadoop's are JVMs.
constexpr auto kNever = Clock::time_point::max();

class Run {
public:
  // Throws Error, as `begin` does, if the node is at fault.
  Run(wire::Launch::Reader launch, const Account& user, const Pasture& pasture)
      : launch_(launch),
        container_(launch.getGrant().getContainer()),
        pasture_(pasture),
        started_(startedReport(launch, wallClockMs())),
        out_(captureOf(wire::Stream::OUT)),
        err_(captureOf(wire::Stream::ERR)),
        start_{containerCommand(launch, user, pasture.privateFolder->path(), pasture.mark), user,
               out_.inlet(), err_.inlet()} {
    if (start_.command.timeLimit.count() > 0) {
      timeUp_ = Clock::now() + start_.command.timeLimit;
    }
  }

  void begin() {
    if (launch_.hasFiles() && !stage()) {
      return;
    }
    enclose(0);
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
        exit = exit.succeeded() ? Exit{ExitReason::OUTPUT_LOST, 1} : exit;
        exit.diagnostics = capture->problem();
      }
    }
    if (enclosed_) {
      pasture_.enclosure.close(reaped_, usage_, exit);
    }
    if (published_) {
      unlink(usageFile(pasture_.folder.logs(), container_).c_str());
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
  enum class Phase : uint8_t { kRunning, kTerminating, kKilling, kStuck };

  [[nodiscard]] Capture captureOf(wire::Stream stream) const {
    return {LogFile(pasture_.folder.logs(), container_, stream),
            pasture_.settings->getLogMib() * limits::kMib, launch_.getCommand().getAwaitsReader()};
  }

  void enclose(int64_t leastMib) {
    const auto size = container_.getSize();
    start_.entrance = pasture_.enclosure.open(
        {std::max(size.getMemoryMib(), leastMib) * limits::kMib, size.getMilliCores(),
         pasture_.settings->getCapCores(), pasture_.settings->getProcesses()});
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
          {pasture_.folder, *pasture_.settings, launch_, start_, pasture_.privateFolder->path()});
    });
    first_ = stager.pid();
    staging_ = true;
    watchOver();
    staging_ = false;
    if (std::exchange(enclosed_, false)) {
      pasture_.enclosure.close(reaped_, usage_, *exit_);
    }
    nextSample_ = kNever;
    if (exit_->reason != ExitReason::EXITED && exit_->reason != ExitReason::SIGNALLED) {
      return false;
    }
    if (!exit_->succeeded()) {
      exit_ = Exit::imposed(ExitReason::LAUNCH_FAILED, stager.problem(*exit_));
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
      if (Clock::now() >= nextSample_) {
        sample();
      }
      if (Clock::now() >= deadline_) {
        escalate();
      }
    }
  }

  // False once there are no children at all.
  bool reap() {
    int status = 0;
    rusage used{};
    pid_t pid = 0;
    while ((pid = wait4(-1, &status, WNOHANG | __WALL, &used)) > 0) {
      reaped_.largestBytes =
          std::max<uint64_t>(reaped_.largestBytes, used.ru_maxrss * limits::kKib);
      for (const timeval& time : {used.ru_utime, used.ru_stime}) {
        reaped_.cpuMicros += (time.tv_sec * 1'000'000) + time.tv_usec;
      }
      if (pid == first_ && !exit_) {
        exit_ = exitFromWaitStatus(status);
        deadline_ = Clock::now() + kStragglerTime;
      }
    }
    return pid == 0;
  }

  void waitForEvent() {
    std::array<pollfd, 5> sources{{{out_.source(), POLLIN, 0},
                                   {err_.source(), POLLIN, 0},
                                   {pasture_.childSignals, POLLIN, 0},
                                   {keeperAlive_ ? kKeeperSocket : -1, POLLIN, 0},
                                   {enclosed_ ? pasture_.enclosure.alarm() : -1, POLLIN, 0}}};
    const bool paused = out_.paused() || err_.paused();
    poll(sources.data(), sources.size(),
         pollTimeUntil(std::min(
             {deadline_, nextSample_, paused ? Clock::now() + kReaderPollInterval : kNever})));
    if (sources[4].revents != 0) {
      sample();
    }
    sources[0].revents != 0 ? static_cast<void>(out_.pump()) : out_.trim();
    sources[1].revents != 0 ? static_cast<void>(err_.pump()) : err_.trim();
    if (signalfd_siginfo signal{}; sources[2].revents != 0) {
      std::ignore = read(pasture_.childSignals, &signal, sizeof(signal));
    }
    // The program that has already ended keeps its result; its stager has none to keep.
    if (sources[3].revents != 0 && reap()) {
      obey(readFrame(kKeeperSocket));
    }
  }

  void sample() {
    const Usage before = usage_;
    if (const auto broken = pasture_.enclosure.sample(reaped_, usage_);
        broken && phase_ < Phase::kKilling) {
      terminate(*broken, {});
      escalate();  // Now, before a script goes on to its next step.
    }
    nextSample_ = Clock::now() + pasture_.enclosure.samplePause();
    if (usage_ != before || !published_) {
      overwrite(usageFile(pasture_.folder.logs(), container_), liveReport().bytes());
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
    exit_ = staging_ ? reason : exit_.value_or(reason);
    beginTerminating(grace);
  }

  void beginTerminating(milliseconds grace) {
    if (phase_ == Phase::kRunning) {
      phase_ = Phase::kTerminating;
      deadline_ = kNever;
      if (grace.count() > 0) {
        signalAll({SIGTERM, SIGCONT});
      }
    }
    deadline_ = std::min(deadline_, Clock::now() + grace);
  }

  void escalate() {
    if (phase_ == Phase::kRunning) {
      exit_ = exit_.value_or(Exit::imposed(ExitReason::TIMED_OUT,
                                           fmt::format("it ran for {}; raise --time-limit",
                                                       durationText(start_.command.timeLimit))));
      beginTerminating(kDefaultGrace);
      return;
    }
    if (phase_ == Phase::kTerminating) {
      phase_ = Phase::kKilling;
      stuckAt_ = Clock::now() + kStuckTime;
      if (enclosed_) {
        pasture_.enclosure.forbidForks();
      }
    } else if (phase_ == Phase::kKilling && Clock::now() >= stuckAt_) {
      phase_ = Phase::kStuck;
      const Report stuck = stuckReport(started_, descendantsOf(getpid()));
      std::ignore = writeFrame(kKeeperSocket,
                               Message::build([&](Draft out) { out.setContainerChanged(*stuck); }));
    }
    signalAll({SIGKILL});  // Again and again, for those that were forking at the time.
    deadline_ = Clock::now() + (phase_ == Phase::kStuck ? milliseconds(kStuckTime) : kKillInterval);
  }

  static void signalAll(std::initializer_list<int> signals) {
    for (const pid_t pid : descendantsOf(getpid())) {
      for (const int signal : signals) {
        kill(pid, signal);
      }
    }
  }

  [[nodiscard]] Report liveReport() const {
    return started_.with([&](wire::ContainerReport::Builder out) {
      out.setStdoutBytes(out_.bytes());
      out.setStderrBytes(err_.bytes());
      if (enclosed_) {
        out.initUsage().setMemoryBytes(usage_.memoryBytes);
        out.getUsage().setPeakBytes(usage_.peakBytes);
        out.getUsage().setCpuMicros(usage_.cpuMicros);
      }
    });
  }

  wire::Launch::Reader launch_;
  wire::Container::Reader container_;
  const Pasture& pasture_;
  Report started_;
  Clock::time_point begun_ = Clock::now();
  Capture out_;
  Capture err_;
  Start start_;
  pid_t first_ = 0;
  Phase phase_ = Phase::kRunning;
  Clock::time_point timeUp_ = kNever;
  Clock::time_point deadline_ = kNever;
  Clock::time_point nextSample_ = kNever;
  Clock::time_point stuckAt_ = kNever;
  std::optional<Exit> exit_;
  Reaped reaped_;
  Usage usage_;
  bool staging_ = false;
  bool enclosed_ = false;
  bool published_ = false;
  bool keeperAlive_ = true;
};

}  // namespace

Report runContainer(wire::Launch::Reader launch, Pasture& pasture) {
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
      std::ranges::count(strings(pasture.settings->getSystemUsers()), name) == 0) {
    return refuse(
        ExitReason::LAUNCH_FAILED,
        fmt::format("{} is a system account on {}, which takes no remote work for it; use "
                    "a person's account, or list it in node.system_users",
                    name, view(container.getNode())));
  }
  if (launch.getCommand().getArguments().size() == 0) {
    return refuse(ExitReason::LAUNCH_FAILED, "its command is empty");
  }
  auto& folder = pasture.privateFolder;
  const auto clearUp = kj::defer([&] {
    if (folder && !folder->renew()) {
      folder.reset();
    }
  });
  std::optional<Run> run;
  try {
    if (!folder || folder->owner() != user->uid || !std::filesystem::exists(folder->path())) {
      folder.emplace(pasture.folder.work(), *user);
    }
    run.emplace(launch, *user, pasture).begin();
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
    if (const std::string name = procFile(pid, "comm");
        !name.empty() && names.size() < kMostNamed) {
      names.push_back(fmt::format("{} ({})", pid, name.substr(0, name.size() - 1)));
    }
  }
  return started.with([&](auto out) {
    out.setStuck(fmt::format("process {}{} cannot be killed", fmt::join(names, ", "),
                             survivors.size() > kMostNamed ? " and others" : ""));
  });
}

}  // namespace heddle
