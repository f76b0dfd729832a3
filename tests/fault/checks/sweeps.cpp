// A task keeps the number of its line, and the name of its output file, through every run and
// recovery.
#include <map>
#include <string>

#include "tests/fault/checks/check.hpp"
#include "tests/fault/workloads/workloads.hpp"

namespace heddle::explorer {
namespace {

class SweepCheck final : public Check {
public:
  using Check::Check;

private:
  void onStored(wire::Change::Reader change) override {
    if (!change.isPut() || !change.getPut().isTask()) {
      return;
    }
    const auto task = change.getPut().getTask();
    const uint32_t number = task.getRun().getContainer().getId().getApp().getNumber();
    const auto batch = run.workOf(number).spec->getMaster().getBatch();
    expectEqual("the number of a task's line", task.getLineNumber(),
                batch.hasInputName() ? lineNumberOfTask(batch, task.getIndex()) : 0);
    tasks_[ContainerId::of(task.getRun())] = task.getIndex();
  }

  void onKeeperInput(const std::string& /*keeper*/, Received message) override {
    if (!message.isLaunch()) {
      return;
    }
    const ContainerId id = ContainerId::of(message.getLaunch().getGrant().getContainer());
    const auto task = tasks_.find(id);
    if (task == tasks_.end()) {
      return;
    }
    const auto spec = *run.workOf(id.app.number).spec;
    const auto batch = spec.getMaster().getBatch();
    const auto command = message.getLaunch().getCommand();
    const std::string own =
        batch.getEachLine() ? inputOfTask(batch, task->second) : std::to_string(task->second);
    expectEqual(
        "a task's output file", view(command.getStdoutFile()),
        spec.getCommand().hasStdoutFile() ? fmt::format("{{{}}}/{}", id.app.number, own) : "");
    expectEqual("whether a task's streams are merged", command.getMergesStreams(),
                spec.getCommand().getMergesStreams());
  }

  std::map<ContainerId, uint32_t> tasks_;
};

}  // namespace

std::unique_ptr<Check> checkSweeps(Run& run) {
  return std::make_unique<SweepCheck>(run);
}

}  // namespace heddle::explorer
