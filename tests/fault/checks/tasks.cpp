// A batch's tasks are retried as asked, and its counts and outcome follow from their results.
#include <cmath>

#include "tests/fault/checks/check.hpp"
#include "tests/fault/workloads/workloads.hpp"

namespace heddle::explorer {
namespace {

class TaskCheck final : public Check {
public:
  using Check::Check;

private:
  using TaskState = wire::TaskState;

  static bool exitedWell(wire::Exit::Reader exit) {
    return exit.getReason() == wire::ExitReason::EXITED && exit.getStatus() == 0;
  }

  void onStored(wire::Change::Reader change) override {
    const auto record = change.isPut() ? change.getPut() : wire::Record::Reader();
    if (record.isTask()) {
      const auto task = record.getTask();
      const uint32_t number = task.getRun().getContainer().getId().getApp().getNumber();
      const auto before =
          std::exchange(previous_[{number, task.getIndex()}], Owned<wire::Task>(task));
      if (!run.restoring) {
        checkTask(number, task, *before);
      }
    } else if (record.isApp() && record.getApp().getReport().getKind() == wire::MasterKind::BATCH) {
      // One commit may hold several versions, and only the last agrees with the tasks on the disk.
      checkCounts(run.storedApp(record.getApp().getReport().getId())->getReport());
    }
  }

  void checkTask(uint32_t number, wire::Task::Reader task, wire::Task::Reader before) const {
    const auto batch = run.workOf(number).spec->getMaster().getBatch();
    expect(task.getIndex() - batch.getFirstTask() < batch.getTasks(),
           "application {} has no task {}", number, task.getIndex());
    expectEqual("a task's line", view(task.getLine()),
                batch.getEachLine() ? inputOfTask(batch, task.getIndex()) : "");
    const bool starts = task.getState() == TaskState::RUNNING;
    expectEqual("a task's runs", task.getRuns(), before.getRuns() + (starts ? 1 : 0));
    const bool steered = run.workOf(number).steered;  // steering.cpp follows its retries.
    if (starts) {
      expect(before.getState() == TaskState::PENDING &&
                 task.getFailures() == before.getFailures() &&
                 (steered || task.getFailures() <= batch.getRetries()),
             "task {} of application {} ran once too often", task.getIndex(), number);
    } else if (!steered && batch.getMaxMemoryMib() == 0) {  // sizes.cpp follows the others.
      checkEnd(number, task, task.getFailures() - before.getFailures());
    }
  }

  void checkEnd(uint32_t number, wire::Task::Reader task, uint32_t newFailures) const {
    const Work& work = run.workOf(number);
    const bool gang = work.spec->getConstraints().getGang();
    const bool ending = run.storedApp(number)->getReport().hasOutcome();
    const auto exit = task.getRun().getExit();
    const TaskState state = task.getState();
    if (ending && (state == TaskState::STOPPED || exit.getReason() == wire::ExitReason::KILLED)) {
      return;
    }
    const bool atFault = !exitedWell(exit) && !isClustersFault(exit) &&
                         exit.getReason() != wire::ExitReason::RELEASED;
    const bool spent = task.getFailures() > work.spec->getMaster().getBatch().getRetries();
    expect(!atFault || work.fate == Work::Fate::kUnknown || run.plan.failingLaunches,
           "task {} of application {} was blamed for a fault of the cluster", task.getIndex(),
           number);
    if (gang && !atFault) {  // It shares the fate of the others.
      expect(newFailures <= 1 && state != TaskState::FAILED &&
                 (state != TaskState::PENDING || !spent) && (state != TaskState::STOPPED || spent),
             "task {} of gang {} is wrongly {}", task.getIndex(), number, nameOf(state));
      return;
    }
    expectEqual("retries used up by a run", newFailures, atFault ? 1 : 0);
    const TaskState ifUnsuccessful = spent ? TaskState::FAILED : TaskState::PENDING;
    expectEqual("a task's state after a run", state,
                exitedWell(exit) ? TaskState::SUCCEEDED : ifUnsuccessful);
  }

  void checkCounts(wire::AppReport::Reader app) const {
    const uint32_t number = app.getId().getNumber();
    const auto batch = run.workOf(number).spec->getMaster().getBatch();
    std::map<TaskState, uint32_t> counts;
    Record firstFailure;
    for (const Record& result : run.storedUnder(keys::results(number))) {
      const TaskState state = result->getTask().getState();
      if (++counts[state] == 1 && state == TaskState::FAILED) {
        firstFailure = result;
      }
    }
    const auto tasks = app.getTasks();
    expect(tasks.getFirst() == batch.getFirstTask() && tasks.getTotal() == batch.getTasks() &&
               (run.workOf(number).steered || tasks.getRetries() == batch.getRetries()),
           "application {} is not the batch that was submitted", number);
    expectEqual("tasks that succeeded", tasks.getSucceeded(), counts[TaskState::SUCCEEDED]);
    expectEqual("tasks that failed", tasks.getFailed(), counts[TaskState::FAILED]);
    expectEqual("tasks that were stopped", tasks.getStopped(), counts[TaskState::STOPPED]);
    const double done =
        static_cast<double>(tasks.getSucceeded() + tasks.getFailed()) / tasks.getTotal();
    expect(std::abs(app.getProgress() - done) < 1e-3, "application {} has the wrong progress",
           number);
    if (!app.getOutcome().getReported()) {
      return;
    }
    expectEqual("the results of a batch that ran to its end",
                tasks.getSucceeded() + tasks.getFailed() + tasks.getStopped() + tasks.getSkipped(),
                tasks.getTotal());
    int exitCode = tasks.getSucceeded() == tasks.getTotal() ? 0 : 1;
    if (firstFailure) {
      const auto culprit = firstFailure->getTask().getRun();
      exitCode = tasks.getTotal() == 1 ? culprit.getExit().getStatus() : 1;
      expectEqual("a batch's culprit", ContainerId::from(app.getOutcome().getCulprit()),
                  ContainerId::of(culprit));
    }
    expectEqual("a batch's exit code", app.getOutcome().getExitCode(), exitCode);
  }

  // A batch asks for the tasks that it has left, where its submission said.
  void onSchedulerInput(Received message) override {
    if (!message.isAppAsk()) {
      return;
    }
    const auto ask = message.getAppAsk().getAsk();
    const uint32_t number = message.getAppAsk().getApp().getNumber();
    if (!run.keysByApp.contains(number) || !ask.getLocation().isAny()) {
      return;
    }
    if (const auto master = run.workOf(number).spec->getMaster(); master.isBatch()) {
      const auto stored = run.storedApp(number);
      const auto tasks = stored->getReport().getTasks();
      expect(ask.getCount() + tasks.getSucceeded() + tasks.getFailed() <= tasks.getTotal(),
             "application {} asks for more than it has tasks left", number);
      checkPlaces(number, ask);
    }
  }

  // The places come before the total. Work that prefers a host prefers its rack next.
  void checkPlaces(uint32_t number, wire::Ask::Reader total) const {
    const auto where = run.workOf(number).spec->getConstraints();
    const auto app = model().apps.find(number);
    // The scheduler ignores a place that has been removed.
    if (total.getCount() == 0 || app == model().apps.end() ||
        (run.plan.leavingNodes && (where.hasHosts() || where.hasRacks()))) {
      return;
    }
    const auto found = app->second.asks.find({total.getPriority(), total.getRequestId()});
    const Model::Ask ask = found == app->second.asks.end() ? Model::Ask() : found->second;
    expect(
        ask.hosts.size() == where.getHosts().size() && total.getRelax() != where.getStrict() &&
            ask.racks.empty() != (where.hasRacks() || (where.hasHosts() && !where.getStrict())) &&
            app->second.avoided.size() == where.getAvoid().size(),
        "application {} does not ask for the places that it named", number);
  }

  void atRest() override {
    for (const auto& [key, task] : previous_) {
      expect(task->getState() > TaskState::RUNNING, "task {} of application {} has no result",
             key.second, key.first);
    }
  }

  std::map<std::pair<uint32_t, uint32_t>, Owned<wire::Task>>
      previous_;  // By application and index.
};

}  // namespace

std::unique_ptr<Check> checkTasks(Run& run) {
  return std::make_unique<TaskCheck>(run);
}

}  // namespace heddle::explorer
