// A task keeps the number of its line, through every run and recovery.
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
  }
};

}  // namespace

std::unique_ptr<Check> checkSweeps(Run& run) {
  return std::make_unique<SweepCheck>(run);
}

}  // namespace heddle::explorer
