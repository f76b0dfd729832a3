#include "runtime/exec/shepherd.hpp"

#include <csignal>

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "actors/model/command.hpp"
#include "actors/model/limits.hpp"
#include "runtime/config/units.hpp"
#include "runtime/exec/launcher.hpp"
#include "runtime/exec/log_file.hpp"
#include "runtime/exec/process.hpp"
#include "runtime/net/event_loop.hpp"
#include "runtime/net/frame.hpp"

namespace heddle {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;
using wire::ExitReason;

constexpr int kKeeperSocket = STDERR_FILENO + 1;
constexpr milliseconds kDefaultGrace{5000};
constexpr milliseconds kStragglerTime{250};  // For a `tee` or the like to finish after its parent.
constexpr milliseconds kKillInterval{50};

// One of a container's streams. A pipe, not the file itself, because `> /dev/stderr` would truncate
// a file. Most short tasks leave a stream empty, so the file is made only when needed.
class Capture {
public:
  explicit Capture(Path path) : path_(std::move(path)) {
    std::array<int, 2> ends{};
    check(pipe2(ends.data(), O_CLOEXEC), "create a pipe");
    source_ = Fd(ends[0]);
    inlet = Fd(ends[1]);
    fcntl(source_, F_SETFL, O_NONBLOCK);
  }

  // True if there may be more to read at once.
  bool pump() {
    std::array<char, 64 * limits::kKib> buffer;
    const ssize_t count = read(source_, buffer.data(), buffer.size());
    if (count == 0) {
      source_ = nullptr;
    } else if (count > 0) {
      store({buffer.data(), static_cast<size_t>(count)});
    }
    return count > 0;
  }

  [[nodiscard]] int source() const { return source_; }

  Fd inlet;
  uint64_t bytes = 0;
  std::string problem;

private:
  void store(std::string_view chunk) {
    if (bytes == 0) {
      file_ = Fd(open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, kPrivateFile));
    }
    bytes += chunk.size();
    if (problem.empty() && (file_.get() < 0 || !writeAll(file_, chunk))) {
      problem = "its output could not be saved: " + errnoText();
    }
  }

  Path path_;
  Fd source_;
  Fd file_;
};

// One container, from its launch until its last process has gone.
class Run {
public:
  Run(wire::Launch::Reader launch, const Path& logs, int childSignals)
      : launch_(launch),
        container_(launch.getGrant().getContainer()),
        childSignals_(childSignals),
        out_(logs / logFileName(container_, wire::Stream::OUT)),
        err_(logs / logFileName(container_, wire::Stream::ERR)) {}

  Report complete(const std::string& mark) {
    const Report started = startedReport(container_, wallClockMs());
    const auto process = startProcess(launch_, {out_.inlet, err_.inlet}, mark);
    if (const Exit* refused = std::get_if<Exit>(&process)) {
      return endedReport(started, *refused, wallClockMs());
    }
    first_ = std::get<pid_t>(process);
    out_.inlet = nullptr;
    err_.inlet = nullptr;
    const milliseconds limit = Command::from(launch_.getCommand()).timeLimit;
    if (limit.count() > 0) {
      deadline_ = Clock::now() + limit;
    }
    while (reap()) {
      waitForEvent();
      if (Clock::now() >= deadline_) {
        escalate(limit);
      }
    }
    return report(started);
  }

private:
  enum class Phase : uint8_t { kRunning, kTerminating, kKilling };

  // False once there are no children at all.
  bool reap() {
    int status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
      if (pid == first_ && !exit_) {
        exit_ = WIFEXITED(status)
                    ? Exit{ExitReason::EXITED, WEXITSTATUS(status)}
                    : Exit{ExitReason::SIGNALLED, kSignalStatusBase + WTERMSIG(status),
                           strsignal(WTERMSIG(status))};
        deadline_ = Clock::now() + kStragglerTime;
      }
    }
    return pid == 0;
  }

  void waitForEvent() {
    std::array<pollfd, 4> sources{{{out_.source(), POLLIN, 0},
                                   {err_.source(), POLLIN, 0},
                                   {childSignals_, POLLIN, 0},
                                   {keeperAlive_ ? kKeeperSocket : -1, POLLIN, 0}}};
    const auto wait = std::min<Clock::duration>(deadline_ - Clock::now(), std::chrono::hours(1));
    poll(sources.data(), sources.size(),
         std::max(0, static_cast<int>(std::chrono::ceil<milliseconds>(wait).count())));
    if (sources[0].revents != 0) {
      out_.pump();
    }
    if (sources[1].revents != 0) {
      err_.pump();
    }
    if (signalfd_siginfo signal{}; sources[2].revents != 0) {
      std::ignore = read(childSignals_, &signal, sizeof(signal));
    }
    if (sources[3].revents != 0 &&
        reap()) {  // A container that has already ended keeps its result.
      obey(readFrame(kKeeperSocket));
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
    exit_ = exit_.value_or(reason);
    if (phase_ == Phase::kRunning) {
      phase_ = Phase::kTerminating;
      deadline_ = Clock::time_point::max();
      signalAll({SIGTERM, SIGCONT});
    }
    deadline_ = std::min(deadline_, Clock::now() + grace);
  }

  void escalate(milliseconds limit) {
    if (phase_ == Phase::kRunning) {
      terminate(
          Exit::imposed(ExitReason::TIMED_OUT,
                        fmt::format("it ran for {}; raise --time-limit", durationText(limit))),
          kDefaultGrace);
    } else {
      phase_ = Phase::kKilling;
      signalAll({SIGKILL});  // Again and again, for those that were forking at the time.
      deadline_ = Clock::now() + kKillInterval;
    }
  }

  static void signalAll(std::initializer_list<int> signals) {
    for (const pid_t pid : descendantsOf(getpid())) {
      for (const int signal : signals) {
        kill(pid, signal);
      }
    }
  }

  Report report(const Report& started) {
    Exit exit = exit_.value_or(Exit::imposed(ExitReason::LOST, "its first process vanished"));
    for (Capture* capture : {&out_, &err_}) {
      while (capture->pump()) {
      }
      if (!capture->problem.empty()) {
        exit = exit.succeeded() ? Exit{ExitReason::OUTPUT_LOST, 1} : exit;
        exit.diagnostics = capture->problem;
      }
    }
    return endedReport(started, exit, wallClockMs()).with([&](auto out) {
      out.setStdoutBytes(out_.bytes);
      out.setStderrBytes(err_.bytes);
    });
  }

  wire::Launch::Reader launch_;
  wire::Container::Reader container_;
  int childSignals_;
  Capture out_;
  Capture err_;
  pid_t first_ = 0;
  Phase phase_ = Phase::kRunning;
  Clock::time_point deadline_ = Clock::time_point::max();
  std::optional<Exit> exit_;
  bool keeperAlive_ = true;
};

// Leaves every signal blocked and at its default, and returns a descriptor that reports SIGCHLD.
int detachFromKeeper(int keeperSocket) {
  if (keeperSocket != kKeeperSocket) {
    dup3(keeperSocket, kKeeperSocket, O_CLOEXEC);
  }
  closefrom(kKeeperSocket + 1);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_NAME, "heddle-shepherd");
  sigset_t signals;
  sigfillset(&signals);
  sigprocmask(SIG_SETMASK, &signals, nullptr);
  // The C library refuses to touch its own two signals, which posix_spawn leaves ignored.
  const std::array<uint64_t, 4> defaultAction{};
  for (int number = 1; number < NSIG; ++number) {
    syscall(SYS_rt_sigaction, number, defaultAction.data(), nullptr, sizeof(uint64_t));
  }
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  return check(signalfd(-1, &signals, SFD_CLOEXEC), "create a signalfd");
}

}  // namespace

void runShepherd(int keeperSocket, const Path& logs, const std::string& mark) {
  try {
    const int childSignals = detachFromKeeper(keeperSocket);
    while (const auto order = readFrame(kKeeperSocket)) {
      if ((*order)->isLaunch()) {
        const Report report = Run((*order)->getLaunch(), logs, childSignals).complete(mark);
        std::ignore = writeFrame(
            kKeeperSocket, Message::build([&](Draft out) { out.setContainerEnded(*report); }));
      }
    }
  } catch (const std::exception& error) {
    std::ignore = writeFrame(kKeeperSocket, refusal(0, error.what()));
  }
  _exit(0);  // Nothing of the keeper's may be unwound here.
}

}  // namespace heddle
