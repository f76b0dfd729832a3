// A task's memory doubles exactly when it outgrows it, at no cost in retries, and an application's
// figures of what was used are those of its containers.
#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/fault/checks/check.hpp"

namespace heddle::explorer {
namespace {

class SizeCheck final : public Check {
public:
  using Check::Check;

private:
  struct Range {
    int64_t start;
    int64_t top;

    [[nodiscard]] int64_t holding(int64_t mib) const { return std::clamp(mib, start, top); }
  };

  // As the store has it, change by change.
  struct Batch {
    // All that it has had, oldest first. Its master may have yet to hear of the later ones.
    std::vector<Range> ranges;
    bool isGang = false;
    std::map<uint32_t, Owned<wire::Task>> tasks;
  };

  static int64_t memoryOf(wire::ContainerReport::Reader report) {
    return report.getContainer().getSize().getMemoryMib();
  }

  // No simulated node runs out of memory.
  static bool outgrew(wire::ContainerReport::Reader report) {
    return report.getExit().getReason() == wire::ExitReason::OUT_OF_MEMORY;
  }

  void onStored(wire::Change::Reader change) override {
    const auto record = change.isPut() ? change.getPut() : wire::Record::Reader();
    if (record.isSpec() && record.getSpec().getMaster().isBatch()) {
      onSpecStored(view(change.getKey()), record.getSpec());
    } else if (record.isTask()) {
      onTaskStored(record.getTask());
    } else if (record.isApp() && record.getApp().getReport().getFinishedAt() != 0) {
      checkFigures(record.getApp().getReport().getId().getNumber());
    }
  }

  void onSpecStored(std::string_view key, wire::AppSpec::Reader spec) {
    const int64_t start = spec.getSize().getMemoryMib();
    for (const auto& entry : run.keysByApp) {
      if (key == keys::spec(entry.first)) {
        Batch& batch = batches_[entry.first];
        batch.ranges.push_back(
            {start, std::max(start, spec.getMaster().getBatch().getMaxMemoryMib())});
        batch.isGang = spec.getConstraints().getGang();
      }
    }
  }

  void onTaskStored(wire::Task::Reader task) {
    const ContainerId id = ContainerId::of(task.getRun());
    Batch& batch = batches_.at(id.app.number);
    const auto before = std::exchange(batch.tasks[task.getIndex()], Owned<wire::Task>(task));
    if (run.restoring) {
      return;
    }
    if (task.getState() == wire::TaskState::RUNNING) {
      // A gang's members all get what the neediest does.
      const int64_t needed = batch.isGang && before->getMemoryMib() == 0 ? memoryOf(task.getRun())
                                                                         : before->getMemoryMib();
      rightMemory_[id] = batch.ranges.back().holding(needed);
    } else if (before->getState() == wire::TaskState::RUNNING &&
               !run.storedApp(id.app.number)->getReport().hasOutcome()) {
      checkEnd(batch, task, *before);
    }
  }

  void checkEnd(const Batch& batch, wire::Task::Reader task, wire::Task::Reader before) const {
    const std::string name = ContainerId::of(task.getRun()).text();
    const int64_t had = memoryOf(task.getRun());
    if (task.getMemoryMib() <= had) {
      expectEqual("the memory that a task needs", task.getMemoryMib(), before.getMemoryMib());
      expect(!outgrew(task.getRun()) ||
                 std::ranges::any_of(batch.ranges,
                                     [&](const Range& range) { return range.top <= had; }),
             "{} outgrew its memory, and its task gets no more", name);
      return;
    }
    expect(outgrew(task.getRun()) || batch.isGang, "{} had memory enough, yet its task gets more",
           name);
    expect(std::ranges::any_of(
               batch.ranges,
               [&](const Range& range) { return range.holding(2 * had) == task.getMemoryMib(); }),
           "the task of {} does not get double", name);
    expect(task.getFailures() == before.getFailures() && task.getRetryAt() == 0 &&
               task.getState() != wire::TaskState::FAILED,
           "the task of {} paid for more memory with a retry or a wait", name);
  }

  void onManagerOutput(Address /*to*/, Received message) override {
    if (message.isLaunch()) {
      const auto container = message.getLaunch().getGrant().getContainer();
      if (const auto right = rightMemory_.extract(ContainerId::of(container))) {
        expectEqual("a task's memory", container.getSize().getMemoryMib(), right.mapped());
      }
    }
  }

  void checkFigures(uint32_t number) const {
    const auto app = run.storedApp(number);
    if (!app || run.restoring) {
      return;
    }
    const auto kind = app->getReport().getKind();
    uint64_t runs = 0;
    uint64_t kills = 0;
    uint64_t peakBytes = 0;
    for (const Record& record : run.storedUnder(keys::containers(number))) {
      const auto end = record->getContainer();
      if (end.hasUsage() && end.getExit().getReason() != wire::ExitReason::LAUNCH_FAILED &&
          (kind == wire::MasterKind::BATCH || end.getContainer().getHoldsMaster())) {
        ++runs;
        kills += outgrew(end) ? 1 : 0;
        peakBytes = std::max(peakBytes, end.getUsage().getPeakBytes());
      }
    }
    const auto sizing = app->getReport().getSizing();
    expectEqual("whether an application has a size", app->getReport().hasSizing(),
                kind != wire::MasterKind::UNMANAGED);
    expectEqual("the runs that were measured", sizing.getRuns(), runs);
    expectEqual("the runs that were killed for memory", sizing.getMemoryKills(), kills);
    expectEqual("the highest peak of memory", sizing.getPeakBytes(), peakBytes);
  }

  std::map<uint32_t, Batch> batches_;           // By application.
  std::map<ContainerId, int64_t> rightMemory_;  // If it is launched, which a change forbids.
};

}  // namespace

std::unique_ptr<Check> checkSizes(Run& run) {
  return std::make_unique<SizeCheck>(run);
}

}  // namespace heddle::explorer
