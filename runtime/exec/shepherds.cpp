#include "runtime/exec/shepherds.hpp"

#include <csignal>
#include <thread>

#include <sys/prctl.h>
#include <unistd.h>

#include "actors/model/error.hpp"
#include "runtime/auth/authority.hpp"
#include "runtime/exec/process.hpp"
#include "runtime/exec/shepherd.hpp"
#include "runtime/net/sockets.hpp"

namespace heddle {
namespace {

using wire::ExitReason;

constexpr std::chrono::seconds kIdleTime{5};
constexpr uint64_t kShutdownGraceMs = 5000;

// These are not our children, so there is no event to wait for.
void killUntilGone(const std::function<std::vector<pid_t>()>& find) {
  constexpr int kMostRounds = 500;
  for (int round = 0; round < kMostRounds; ++round) {
    const auto found = find();
    if (found.empty()) {
      return;
    }
    for (const pid_t pid : found) {
      kill(pid, SIGKILL);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace

void killOrphans(const NodeFolder& folder) {
  if (std::filesystem::exists(folder.keeperMark())) {
    const std::string mark = readFile(folder.keeperMark(), limits::kMib);
    if (!mark.empty()) {
      killUntilGone([&] { return processesMarked(mark); });
    }
    std::filesystem::remove(folder.keeperMark());
  }
}

Shepherds::Shepherds(EventLoop& loop, NodeFolder folder, OnEnded onEnded)
    : loop_(loop),
      folder_(std::move(folder)),
      onEnded_(std::move(onEnded)),
      mark_("HEDDLE_KEEPER=" + randomHex(32)) {
  killOrphans(folder_);
  replaceFile(folder_.keeperMark(), mark_);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::ignore =
      std::signal(SIGCHLD, SIG_IGN);  // The kernel reaps; a shepherd's end shows on its socket.
}

void Shepherds::obey(const Message& order) {
  if (order->isLaunch()) {
    launch(order);
  } else if (const auto found = busy_.find(ContainerId::from(order->getStop().getContainer()));
             found != busy_.end()) {
    shepherds_.at(found->second).connection->send(order);
  }
}

void Shepherds::launch(const Message& order) {
  const Report started = startedReport(order->getLaunch().getGrant().getContainer(), wallClockMs());
  if (allGone_.get() != nullptr) {
    fail(started, ExitReason::LOST, "its node was stopped");
    return;
  }
  try {
    if (idle_.empty()) {
      idle_.push_back(hire());
    }
  } catch (const Error& error) {
    fail(started, ExitReason::LAUNCH_FAILED, error.what());
    return;
  }
  Shepherd& shepherd = shepherds_.at(idle_.back());
  busy_[ContainerId::of(*started)] = idle_.back();
  idle_.pop_back();
  shepherd.retirement = nullptr;
  shepherd.running = started;
  shepherd.connection->send(order);
}

pid_t Shepherds::hire() {
  auto sockets = socketPair();
  const pid_t pid = check(fork(), "create a process");
  if (pid == 0) {
    runShepherd(sockets.theirs, folder_.logs(), mark_);
  }
  auto& connection = shepherds_.emplace(pid, Shepherd{adoptSocket(loop_, std::move(sockets.ours))})
                         .first->second.connection;
  tasks_.add(connection
                 ->serve([this, pid](const Message& report) -> kj::Promise<void> {
                   onReport(pid, report);
                   return kj::READY_NOW;
                 })
                 .then([this, pid](const std::string& why) { onGone(pid, why); }));
  return pid;
}

void Shepherds::onReport(pid_t pid, const Message& report) {
  Shepherd& shepherd = shepherds_.at(pid);
  if (report->isRefused()) {
    shepherd.connection->close(str(report->getRefused()));
    return;
  }
  busy_.erase(ContainerId::of(*std::exchange(shepherd.running, {})));
  idle_.push_back(pid);
  shepherd.retirement = loop_.after(allGone_.get() != nullptr ? std::chrono::seconds(0) : kIdleTime)
                            .then([this, pid] {
                              std::erase(idle_, pid);
                              shepherds_.at(pid).connection->close("idle");
                            })
                            .eagerlyEvaluate(nullptr);
  onEnded_(report);
}

void Shepherds::onGone(pid_t pid, const std::string& why) {
  const Report running = shepherds_.extract(pid).mapped().running;
  std::erase(idle_, pid);
  if (running) {
    // Its container's processes have fallen to us.
    std::set<pid_t> spared;
    for (const auto& entry : shepherds_) {
      spared.insert(entry.first);
    }
    killUntilGone([&] { return descendantsOf(getpid(), spared); });
    busy_.erase(ContainerId::of(*running));
    // Not `lost`: a task that kills its own parent would then run for ever.
    fail(running, ExitReason::KILLED, "the process that watched over it ended: " + why);
  }
  if (shepherds_.empty() && allGone_.get() != nullptr) {
    allGone_->fulfill();
  }
}

void Shepherds::fail(const Report& started, ExitReason reason, const std::string& why) {
  const Report ended = endedReport(started, Exit::imposed(reason, why), wallClockMs());
  onEnded_(Message::build([&](Draft out) { out.setContainerEnded(*ended); }));
}

kj::Promise<void> Shepherds::stopAll() {
  auto gone = kj::newPromiseAndFulfiller<void>();
  allGone_ = std::move(gone.fulfiller);
  for (const pid_t pid : idle_) {
    shepherds_.at(pid).connection->close("stopping");
  }
  for (const auto& entry : busy_) {
    obey(Message::build([&](Draft out) {
      auto stop = out.initStop();
      entry.first.write(stop.initContainer());
      stop.setReason(ExitReason::LOST);
      stop.setDiagnostics("its node was stopped");
      stop.setGraceMs(kShutdownGraceMs);
    }));
  }
  if (shepherds_.empty()) {
    allGone_->fulfill();
  }
  return gone.promise.then([this] { std::filesystem::remove(folder_.keeperMark()); });
}

}  // namespace heddle
