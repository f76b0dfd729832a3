// Containers run where and as they were submitted, none outlives its reason to run, and each one's
// stored end is what really happened.
#include "tests/fault/checks/check.hpp"

namespace heddle::explorer {
namespace {

class ContainerCheck final : public Check {
public:
  using Check::Check;

private:
  using Reason = wire::ExitReason;

  static constexpr Duration kSignalDelay{5};  // At most.

  static bool lists(capnp::List<capnp::Text>::Reader places, wire::NodeSpec::Reader node) {
    return std::ranges::any_of(strings(places), [&](const std::string& place) {
      return place == view(node.getName()) || place == view(node.getRack());
    });
  }

  void onKeeperInput(const std::string& keeper, Received message) override {
    if (message.isLaunch()) {
      checkLaunch(keeper, message.getLaunch());
    } else if (message.isSetTimeLimit()) {
      limitSetAt_[ContainerId::from(message.getSetTimeLimit().getContainer())] = run.now();
    } else if (message.isKeepBlock()) {
      expect(blocks_.emplace(keeper, message.getKeepBlock().getId()).second || !run.calm,
             "{} was sent a block that it had", keeper);
    } else if (message.isDropBlock() && message.getDropBlock() != 0) {
      blocks_.erase({keeper, message.getDropBlock()});
    }
  }

  void checkLaunch(const std::string& keeper, wire::Launch::Reader launch) const {
    const auto container = launch.getGrant().getContainer();
    const Work& work = run.workOf(container.getId().getApp().getNumber());
    const auto spec = *work.spec;
    expectEqual("where a container is launched", keeper, str(container.getNode()) + ".keeper");
    // A master that polls names each worker's own files.
    const bool namesOwnFiles = !container.getHoldsMaster() && spec.getMaster().isManaged() &&
                               view(spec.getCommand().getArguments()[0]) == "poller";
    const size_t files = namesOwnFiles ? 0 : spec.getFiles().size();
    expect((launch.hasFilesPatch() || launch.getFiles().size() == files) &&
               launch.hasInput() == (files > 0),
           "a launch lacks its application's files");
    expect(container.getTimeLimitMs() == launch.getCommand().getTimeLimitMs(),
           "a launch lacks the time limit that it was placed with");
    if (!spec.getMaster().isBatch() && !container.getHoldsMaster()) {
      return;
    }
    const auto node = **std::ranges::find_if(
        run.plan.nodes, [&](const auto& each) { return each->getName() == container.getNode(); });
    const auto where = spec.getConstraints();
    expect(!lists(where.getAvoid(), node) &&
               (!where.getStrict() || lists(where.getHosts(), node) ||
                lists(where.getRacks(), node)) &&
               (!where.hasLabel() || where.getLabel() == node.getLabel()) &&
               where.getGang() == (container.getGangSize() > 0) &&
               where.hasGroup() == container.hasGroup() &&
               (work.steered || Size::of(spec.getSize()).fitsIn(Size::of(container.getSize()))),
           "a container on {} is not what was submitted", view(node.getName()));
  }

  void onManagerInput(Who /*peer*/, Received message) override {
    if (message.isDrainNode() && message.getDrainNode().getDeadlineMs() > 0) {
      drained_.insert(str(message.getDrainNode().getNode()));
    }
  }

  // Grants and ends leave without waiting for the commit that is in flight.
  void onManagerOutput(Address to, Received message) override {
    if (to >= Address::kFirstChild) {
      return;
    }
    if (message.isGranted()) {
      const ContainerId id = ContainerId::of(message.getGranted().getContainer());
      const Record app = run.stored(keys::app(id.app.number));
      const auto attempts = app->getApp().getReport().getAttempts();
      expect(attempts.size() > 0 && attempts[attempts.size() - 1].getNumber() >= id.attempt,
             "a grant left before its attempt was stored");
    } else if (message.isContainerEnded() && message.getContainerEnded().getStartedAt() != 0) {
      const ContainerId id = ContainerId::of(message.getContainerEnded());
      expect(run.stored(keys::container(id)) || !run.stored(keys::app(id.app.number)),
             "a master heard of the end of {} before it was stored", id.text());
    }
  }

  void onSchedulerOutput(Received message) override {
    if (message.isPreempt()) {
      preempted_.insert(ContainerId::from(message.getPreempt()));
    }
  }

  void onStored(wire::Change::Reader change) override {
    if (!change.isPut() || !change.getPut().isContainer()) {
      return;
    }
    const auto end = change.getPut().getContainer();
    const ContainerId id = ContainerId::of(end);
    if (!isPossible(end)) {
      run.fail(fmt::format("nothing explains why {} ended as {}: {}", id.text(),
                           nameOf(end.getExit().getReason()),
                           view(end.getExit().getDiagnostics())));
    }
    const Reason reason = end.getExit().getReason();
    expect(reason == Reason::EXITED || reason == Reason::RELEASED || reason == Reason::KILLED ||
               reason == Reason::LOST || end.getExit().getDiagnostics().size() > 0,
           "a container that was ended is not told why");
    if (const auto ran = run.executions.find(id); ran != run.executions.end()) {
      checkAgainstProgram(end, ran->second);
      checkTimes(end, ran->second);
    }
  }

  [[nodiscard]] bool isPossible(wire::ContainerReport::Reader end) const {
    const ContainerId id = ContainerId::of(end);
    const auto app = run.storedApp(id.app.number);
    const auto attempts = app->getReport().getAttempts();
    const int status = end.getExit().getStatus();
    const bool lackedImages = mentions(view(end.getExit().getDiagnostics()), "cannot run images");
    switch (end.getExit().getReason()) {
      case Reason::EXITED: return true;
      case Reason::OUT_OF_MEMORY:
        return run.executions.contains(id) && run.executions.at(id).doomedTo;
      case Reason::OUT_OF_DISK:
        return run.executions.contains(id) && run.executions.at(id).scratchBytes > 0;
      case Reason::PREEMPTED: return run.warned.contains(id) || run.displaced.contains(id);
      case Reason::TIMED_OUT: return end.getContainer().getTimeLimitMs() > 0 && status == 124;
      case Reason::REVOKED: return !run.calm || lackedImages;
      case Reason::LAUNCH_FAILED:
        return (lackedImages && !run.calm) || run.plan.failingLaunches ||
               run.workOf(id.app.number).exitCode == status;
      case Reason::DRAINED:
        return !run.calm || drained_.contains(str(end.getContainer().getNode())) ||
               run.displaced.contains(id);
      case Reason::KILLED:
        return !run.calm || app->getReport().hasOutcome() ||
               (id.attempt < attempts[attempts.size() - 1].getNumber() &&
                (end.getContainer().getHoldsMaster() ||
                 !run.workOf(id.app.number).spec->getKeepContainers()));
      case Reason::RELEASED: return !end.getContainer().getHoldsMaster();
      case Reason::LOST:  // full_disks.cpp judges the second kind.
        return !run.calm || mentions(view(end.getExit().getDiagnostics()), "its node's disk");
      default: return !run.calm;
    }
  }

  void checkAgainstProgram(wire::ContainerReport::Reader end, const Execution& ran) const {
    const Reason reason = end.getExit().getReason();
    expect(
        reason == Reason::LOST || reason == Reason::KILLED ||
            std::cmp_equal(end.getGpus().size(), Size::of(end.getContainer().getSize()).devices()),
        "a container's end does not name its GPUs");
    if (reason == Reason::OUT_OF_MEMORY) {
      expect(end.getUsage().getPeakBytes() >= ran.peakBytes,
             "a container's peak is under its limit");
    } else if (reason == Reason::EXITED && ran.exitedAt) {
      expectEqual("a container's status", end.getExit().getStatus(), ran.status);
      expectEqual("a container's output", end.getStdoutBytes(), ran.printedBytes);
      expectEqual("a container's peak", end.getUsage().getPeakBytes(), ran.peakBytes);
      expect(!ran.terminatedAt && !ran.doomedTo,
             "a container is wrongly said to have exited by itself");
    }
  }

  void checkTimes(wire::ContainerReport::Reader end, const Execution& ran) const {
    const ContainerId id = ContainerId::of(end);
    const Reason reason = end.getExit().getReason();
    if (run.plan.clockFaults || reason == Reason::LOST) {
      return;
    }
    const auto spec = *run.workOf(id.app.number).spec;
    const Duration startedAt = startOfTimeLimit(end, ran);
    const Duration finishedAt(end.getFinishedAt() - sim::kStartOfTimeMs);
    const Duration staging = ran.startedAt - startedAt;
    expect(staging >= Duration() && staging <= (spec.hasFiles() ? kLongestStaging : Duration()),
           "a container's stored start is not when it began");
    if (const Duration limit(end.getContainer().getTimeLimitMs()); limit.count() > 0) {
      const Duration ranFor =
          ran.terminatedAt.value_or(ran.exitedAt.value_or(startedAt)) - startedAt;
      // A limit may have been shortened to less than it had already run.
      const Duration setAfter = limitSetAt_.contains(id) ? limitSetAt_.at(id) - startedAt : limit;
      expect(ranFor <= std::max(limit, setAfter) + kSignalDelay &&
                 (reason != Reason::TIMED_OUT || finishedAt >= startedAt + limit),
             "a time limit was not kept");
    }
    const bool unhurried = run.calm && !run.warned.contains(id) && !run.displaced.contains(id);
    // A process left behind while SIGTERM was on its way misses it, and lasts until SIGKILL. The
    // command may then exit without having seen the signal, so only the reason shows the stop.
    const bool wasStopped = ran.terminatedAt || reason != Reason::EXITED;
    if (ran.outlivesKill || (wasStopped && ran.lingers > Duration())) {
      return;
    }
    if (ran.exitedAt) {
      const Duration late = finishedAt - (*ran.exitedAt + ran.lingers);
      const bool leftAlone = unhurried && !run.plan.commands && reason == Reason::EXITED &&
                             !spec.getConstraints().getGang() &&
                             spec.getCommand().getTimeLimitMs() == 0 &&
                             run.storedApp(id.app.number)->getReport().getExpiresAt() == 0;
      // What it left behind gets its own grace, if a kill or the limit comes just after its exit.
      const Duration ownGrace(ran.lingers > Duration() ? spec.getCommand().getGraceMs() : 0);
      const Duration forGuests(ran.isVisited ? 200 : 0);
      const Duration allowed =
          kSignalDelay + forGuests + std::max(Duration(), ownGrace - Duration(5000));
      expect(late <= allowed && (!leftAlone || late >= Duration()),
             "a container ended {} ms after it should have", late.count());
    } else if (unhurried && ran.terminatedAt && !ran.doomedTo && ran.scratchBytes == 0) {
      const Duration grace = finishedAt - *ran.terminatedAt + kSignalDelay;
      const Duration own(spec.getCommand().getGraceMs());
      const Duration usual = reason == Reason::TIMED_OUT ? Duration(5000) : kStopGrace;
      const Duration due = own.count() > 0 && reason != Reason::DRAINED ? own : usual;
      // A drain can cut a grace short, and so can a kill of work that has none of its own.
      const bool mayBeCut =
          own.count() == 0 || drained_.contains(str(end.getContainer().getNode()));
      const Duration least = mayBeCut ? std::min(own.count() > 0 ? own : due, kStopGrace) : due;
      expect(grace >= least && grace <= due + kSignalDelay,
             "a container was killed after a grace of {} ms", grace.count());
    }
  }

  // Nothing if it may run on.
  [[nodiscard]] const char* whyItShouldEnd(wire::Container::Reader container) const {
    const ContainerId id = ContainerId::of(container);
    const auto app = run.storedApp(id.app.number);
    const auto attempts = app->getReport().getAttempts();
    const auto spec = *run.workOf(id.app.number).spec;
    const uint64_t deadline =
        run.stored(keys::node(view(container.getNode())))->getNode().getDrain().getDeadline();
    if (app->getReport().hasOutcome()) {
      return "its application is over";
    }
    if (id.attempt < attempts[attempts.size() - 1].getNumber() && !spec.getMaster().isBatch()) {
      return "its attempt is over";  // A master here releases what it inherits.
    }
    if (deadline != 0 && deadline < run.wallClock()) {
      return "its node is drained";
    }
    if (run.displaced.contains(id)) {
      return "it is in the way of a calendar entry";
    }
    return preempted_.contains(id) ? "it was preempted" : nullptr;
  }

  // After faults, an orphan that never ends keeps the cluster from coming to rest.
  void poll() override {
    if (!run.calm) {
      return;
    }
    const auto earlier = std::exchange(dueSince_, {});
    for (const std::string& node : run.started) {
      run.cluster.machine(node).forEach([&](sim::Program& program) {
        const ContainerId id = ContainerId::of(program.container());
        const char* why = whyItShouldEnd(program.container());
        const auto ran = run.executions.find(id);
        if (why != nullptr && !awaitsItsMaster(id) &&
            (ran == run.executions.end() || !ran->second.outlivesKill)) {
          const Duration since = dueSince_[id] = earlier.contains(id) ? earlier.at(id) : run.now();
          expect(run.now() - since < 2 * kStopGrace + 2 * kTick + program.command().grace,
                 "a container runs on, though {}", why);
        }
      });
    }
  }

  // It was kept for an attempt that has yet to start.
  [[nodiscard]] bool awaitsItsMaster(const ContainerId& id) const {
    return run.workOf(id.app.number).spec->getKeepContainers() &&
           run.storedApp(id.app.number)->getReport().getState() == wire::AppState::PENDING;
  }

  void atRest() override {
    if (run.plan.hasFaults()) {
      return;
    }
    expect(blocks_.empty(), "a node still keeps part of a finished application's command");
    for (const AppId& app : run.acknowledged) {
      expect(!run.cluster.isAlive(fmt::format("master-{}", app.number)),
             "the master of application {} was never dismissed", app.number);
    }
    for (const auto& [id, execution] : run.executions) {
      expect(run.aged || run.stored(keys::container(id)),
             "a container ran, and its end is not stored");
    }
  }

  std::set<std::pair<std::string, uint64_t>> blocks_;  // By keeper.
  std::set<std::string> drained_;                      // Nodes that have had a deadline.
  std::set<ContainerId> preempted_;
  std::map<ContainerId, Duration> dueSince_;
  std::map<ContainerId, Duration> limitSetAt_;
};

}  // namespace

std::unique_ptr<Check> checkContainers(Run& run) {
  return std::make_unique<ContainerCheck>(run);
}

}  // namespace heddle::explorer
