#pragma once

#include <functional>
#include <memory>

#include "actors/model/text.hpp"
#include "tests/fault/run.hpp"

namespace heddle::manager {
class Cluster;
}  // namespace heddle::manager

namespace heddle::scheduler {
class Engine;
}  // namespace heddle::scheduler

namespace heddle::explorer {

using Model = SchedulerModel;

// One family of promises. It is told what happens, and reports what is wrong through `expect`.
// Managers that have been superseded are left out.
class Check {
public:
  explicit Check(Run& watched) : run(watched) {}
  virtual ~Check() = default;

  virtual void onManagerStart() {}
  virtual void onManagerInput(Who /*peer*/, Received /*message*/) {}
  virtual void onHeartbeat(Who /*peer*/, Received /*message*/) {}  // It is not among the input.
  virtual void onManagerOutput(Address /*to*/, Received /*message*/) {}
  // Of a manager that has been superseded. It stores its changes until another raises the epoch.
  virtual void onFormerManagerInput(Received /*message*/) {}
  virtual void onFormerManagerOutput(Address /*to*/, Received /*message*/) {}
  virtual void onKeeperInput(const std::string& /*keeper*/, Received /*message*/) {}

  // Both come before the model has the message.
  virtual void onSchedulerInput(Received /*message*/) {}
  virtual void onSchedulerOutput(Received /*message*/) {}
  virtual void onSchedulerSettled() {}

  // For what no message shows. The first comes whenever the scheduler has settled, and the second
  // whenever the manager has, if it is synchronised.
  virtual void onSchedulerTables(const scheduler::Engine& /*engine*/) {}
  virtual void onManagerTables(const manager::Cluster& /*tables*/) {}

  // For each change of a commit, once the disk has all of them.
  virtual void onStored(wire::Change::Reader /*change*/) {}

  // A user's request has reached a synchronised manager. Returns the test of its answer, if any.
  virtual OnAnswer judge(Who /*user*/, Received /*request*/) { return {}; }

  // More than once a second.
  virtual void poll() {}

  // All work has finished.
  virtual void atRest() {}

protected:
  template <class... Args>
  void expect(bool holds, fmt::format_string<Args...> otherwise, Args&&... args) const {
    if (!holds) {
      run.fail(fmt::format(otherwise, std::forward<Args>(args)...));
    }
  }

  template <class Given, class Right>
  void expectEqual(std::string_view what, const Given& given, const Right& right) const {
    bool equal = false;
    if constexpr (std::is_integral_v<Given> && !std::is_same_v<Given, bool>) {
      equal = std::cmp_equal(given, right);
    } else {
      equal = given == right;
    }
    if (!equal) {
      run.fail(fmt::format("{}: {}, and should be {}", what, show(given), show(right)));
    }
  }

  // Expects a refusal, and of this kind if one is given.
  [[nodiscard]] OnAnswer refused(std::string why,
                                 std::optional<wire::Message::Refusal> kind = {}) const {
    return [this, why = std::move(why), kind](Received answer) {
      expect(answer.isRefused() && answer.getRefused().size() > 0,
             "a request was not refused, though {}", why);
      expectEqual("the kind of a refusal", answer.getRefusal(), kind.value_or(answer.getRefusal()));
    };
  }

  // Expects an answer of this kind, and then tests it.
  [[nodiscard]] OnAnswer answered(wire::Message::Which kind, OnAnswer test = {}) const {
    return [this, kind, test = std::move(test)](Received answer) {
      if (answer.which() != kind) {
        run.fail(fmt::format("a sound request was answered by {} {}", kindOf(answer),
                             answer.isRefused() ? view(answer.getRefused()) : ""));
      } else if (test) {
        test(answer);
      }
    };
  }

  // It runs while files are staged, but not while the container waits for its image.
  [[nodiscard]] Duration startOfTimeLimit(wire::ContainerReport::Reader end,
                                          const Execution& ran) const {
    if (!end.hasImage()) {
      return Duration(end.getStartedAt() - sim::kStartOfTimeMs);
    }
    const Duration staging = run.cluster.machine(str(end.getContainer().getNode())).stagingTime;
    const bool isStaged = run.workOf(ContainerId::of(end).app.number).spec->hasFiles();
    return ran.startedAt - (isStaged ? staging : Duration());
  }

  [[nodiscard]] const Model& model() const { return *run.model; }

  Run& run;

private:
  template <class Value>
  static std::string show(const Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      return nameOf(value);
    } else if constexpr (requires { value.text(); }) {
      return value.text();
    } else if constexpr (requires { value.begin(); } && !requires { std::string_view(value); }) {
      std::string items;
      for (const auto& item : value) {
        items += " " + show(item);
      }
      return "[" + items + " ]";
    } else {
      return fmt::format("{}", value);
    }
  }
};

constexpr auto kForbidden = wire::Message::Refusal::FORBIDDEN;
constexpr auto kNotFound = wire::Message::Refusal::NOT_FOUND;

inline bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline bool isClustersFault(wire::Exit::Reader exit) {
  using Reason = wire::ExitReason;
  const Reason reason = exit.getReason();
  return reason == Reason::LOST || reason == Reason::REVOKED || reason == Reason::PREEMPTED ||
         reason == Reason::DRAINED || reason == Reason::NODE_FAILED;
}

// One for each file in this folder.
std::unique_ptr<Check> checkPlacements(Run& run);
std::unique_ptr<Check> checkFairness(Run& run);
std::unique_ptr<Check> checkWaiting(Run& run);
std::unique_ptr<Check> checkPreemption(Run& run);
std::unique_ptr<Check> checkPreemptionList(Run& run);
std::unique_ptr<Check> checkSchedulerReports(Run& run);
std::unique_ptr<Check> checkCommands(Run& run);
std::unique_ptr<Check> checkSpecs(Run& run);
std::unique_ptr<Check> checkSettingNames(Run& run);
std::unique_ptr<Check> checkAccess(Run& run);
std::unique_ptr<Check> checkAppFigures(Run& run);
std::unique_ptr<Check> checkReports(Run& run);
std::unique_ptr<Check> checkCredentials(Run& run);
std::unique_ptr<Check> checkUnmanagedMasters(Run& run);
std::unique_ptr<Check> checkKillReasons(Run& run);
std::unique_ptr<Check> checkApplications(Run& run);
std::unique_ptr<Check> checkTasks(Run& run);
std::unique_ptr<Check> checkSweeps(Run& run);
std::unique_ptr<Check> checkSizes(Run& run);
std::unique_ptr<Check> checkTaskListings(Run& run);
std::unique_ptr<Check> checkSteering(Run& run);
std::unique_ptr<Check> checkContainers(Run& run);
std::unique_ptr<Check> checkChannels(Run& run);
std::unique_ptr<Check> checkDisks(Run& run);
std::unique_ptr<Check> checkFeatures(Run& run);
std::unique_ptr<Check> checkFullDisks(Run& run);
std::unique_ptr<Check> checkPorts(Run& run);
std::unique_ptr<Check> checkPinning(Run& run);
std::unique_ptr<Check> checkSignals(Run& run);
std::unique_ptr<Check> checkNodes(Run& run);
std::unique_ptr<Check> checkHeartbeats(Run& run);
std::unique_ptr<Check> checkCalendar(Run& run);
std::unique_ptr<Check> checkLeavingNodes(Run& run);
std::unique_ptr<Check> checkUserCaps(Run& run);
std::unique_ptr<Check> checkResizes(Run& run);
std::unique_ptr<Check> checkNodeListings(Run& run);
std::unique_ptr<Check> checkPrerequisites(Run& run);
std::unique_ptr<Check> checkLifetimes(Run& run);
std::unique_ptr<Check> checkAttempts(Run& run);
std::unique_ptr<Check> checkRetention(Run& run);
std::unique_ptr<Check> checkUsage(Run& run);
std::unique_ptr<Check> checkSharedHistory(Run& run);
std::unique_ptr<Check> checkFrames(Run& run);
std::unique_ptr<Check> checkSchedulerTables(Run& run);
std::unique_ptr<Check> checkSkipping(Run& run);
std::unique_ptr<Check> checkHolds(Run& run);
std::unique_ptr<Check> checkLending(Run& run);
std::unique_ptr<Check> checkWithinQueue(Run& run);
std::unique_ptr<Check> checkLoans(Run& run);
std::unique_ptr<Check> checkMoving(Run& run);
std::unique_ptr<Check> checkManagerTables(Run& run);

}  // namespace heddle::explorer
