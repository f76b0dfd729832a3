#include "runtime/exec/shepherds.hpp"

#include <csignal>

#include <sys/prctl.h>
#include <unistd.h>

#include "actors/model/error.hpp"
#include "runtime/exec/container_run.hpp"
#include "runtime/exec/process.hpp"
#include "runtime/exec/shepherd.hpp"
#include "runtime/net/sockets.hpp"

namespace heddle {
namespace {

using wire::ExitReason;

constexpr std::chrono::seconds kIdleTime{5};
constexpr uint64_t kShutdownGraceMs = 5000;

}  // namespace

Shepherds::Shepherds(EventLoop& loop, const NodeFolder& folder, Territory territory, OnNews onNews)
    : loop_(loop), folder_(folder), territory_(std::move(territory)), onNews_(std::move(onNews)) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::ignore =
      std::signal(SIGCHLD, SIG_IGN);  // The kernel reaps; a shepherd's end shows on its socket.
}

void Shepherds::obey(const Message& order) {
  if (blocks_.obey(order)) {
    return;
  }
  if (order->isLaunch()) {
    launch(order);
  } else if (order->isConfigure()) {
    configuration_ = order;
    ++settingsVersion_;
  } else if (const auto found = busy_.find(ContainerId::from(order->getStop().getContainer()));
             found != busy_.end() && shepherds_.contains(found->second)) {
    shepherds_.at(found->second).connection->send(order);
  }
}

std::set<std::string> Shepherds::running() const {
  std::set<std::string> ids;
  for (const auto& [id, pid] : busy_) {
    ids.insert(id.text());
  }
  return ids;
}

void Shepherds::launch(const Message& order) {
  const Report started = startedReport(order->getLaunch(), wallClockMs());
  if (allGone_.get() != nullptr) {
    fail(started, ExitReason::LOST, "its node was stopped");
    return;
  }
  try {
    if (idle_.empty()) {
      idle_.push_back(hire());
    }
  } catch (const Error& error) {
    fail(started, ExitReason::NODE_FAILED,
         fmt::format("{} {}", view(started->getContainer().getNode()), error.what()));
    return;
  }
  Shepherd& shepherd = shepherds_.at(idle_.back());
  busy_[ContainerId::of(*started)] = idle_.back();
  idle_.pop_back();
  shepherd.retirement = nullptr;
  shepherd.running = started;
  if (std::exchange(shepherd.settingsVersion, settingsVersion_) != settingsVersion_) {
    shepherd.connection->send(configuration_);
  }
  for (const Message& block : blocks_.neededBy(order->getLaunch())) {
    shepherd.connection->send(block);
  }
  shepherd.connection->send(order);
}

pid_t Shepherds::hire() {
  auto sockets = socketPair();
  const pid_t pid = check(fork(), "create a process");
  if (pid == 0) {
    runShepherd(sockets.theirs, folder_, territory_.mark, territory_.cgroup);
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
  if (report->isContainerChanged()) {
    onNews_(report);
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
  onNews_(report);
}

void Shepherds::onGone(pid_t pid, const std::string& why) {
  const Report running = shepherds_.extract(pid).mapped().running;
  std::erase(idle_, pid);
  if (running) {
    tasks_.add(bury(pid, running, why, {}));
  } else {
    noteIfAllGone();
  }
}

// The processes of a dead shepherd's container have fallen to us, and the kernel reaps them unseen.
kj::Promise<void> Shepherds::bury(pid_t pid, const Report& running, const std::string& why,
                                  std::chrono::milliseconds waited) {
  std::set<pid_t> spared;
  for (const auto& entry : shepherds_) {
    spared.insert(entry.first);
  }
  const auto orphans = descendantsOf(getpid(), spared);
  if (orphans.empty()) {
    if (territory_.cgroup) {
      removeCgroupsOf(pid, *territory_.cgroup);
    }
    busy_.erase(ContainerId::of(*running));
    // Not `lost`: a task that kills its own parent would then run for ever.
    fail(running, ExitReason::KILLED, "the process that watched over it ended: " + why);
    noteIfAllGone();
    return kj::READY_NOW;
  }
  for (const pid_t orphan : orphans) {
    kill(orphan, SIGKILL);
  }
  if (waited == kStuckTime) {
    onNews_(Message::build(
        [&](Draft out) { out.setContainerChanged(*stuckReport(running, orphans)); }));
  }
  const std::chrono::milliseconds pause(waited < kStuckTime ? 20 : 1000);
  return loop_.after(pause).then([=, this] { return bury(pid, running, why, waited + pause); });
}

void Shepherds::noteIfAllGone() {
  if (shepherds_.empty() && busy_.empty() && allGone_.get() != nullptr) {
    allGone_->fulfill();
  }
}

void Shepherds::fail(const Report& started, ExitReason reason, const std::string& why) {
  const Report ended = endedReport(started, Exit::imposed(reason, why), wallClockMs());
  onNews_(Message::build([&](Draft out) { out.setContainerEnded(*ended); }));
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
  noteIfAllGone();
  return std::move(gone.promise);
}

}  // namespace heddle
