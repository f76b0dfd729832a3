#pragma once

#include "runtime/sim/disk.hpp"
#include "runtime/sim/program.hpp"

namespace heddle::sim {

// Heddle's promises, checked against what really happened in a simulation. It sees every step,
// every stored record and every process, and reports through Stage::require.
class Checker {
public:
  Checker(Stage& stage, Disk& disk);

  void onStarted(const Program& program, const Resources& nodeUse, const Resources& capacity);
  void onEnded(const ContainerId& id, const Exit& exit) { runs_[id].exit = exit; }

  // From now on, whatever was assigned to this node may rightly run again elsewhere.
  void excuse(const std::string& node) { ++losses_[node]; }

  // Why the cluster is not yet at rest, or nothing if it is.
  [[nodiscard]] std::string unrest() const;

  [[nodiscard]] size_t starts() const { return starts_; }

private:
  using TaskId = std::pair<uint32_t, uint32_t>;  // Application and index.

  struct Run {
    std::string node;
    std::optional<size_t> assignment;  // Its place among all stored assignments.
    uint64_t lossesBefore = 0;
    bool started = false;
    std::optional<Exit> exit;
  };

  // What an application's stored containers add up to.
  struct Ends {
    std::set<ContainerId> ids;
    uint64_t preempted = 0;
    double coreSeconds = 0;
  };

  void onMessage(const std::string& actor, Received message);
  void onStep(const Actor& state);
  void onStored(wire::Record::Reader record);
  void onEndStored(wire::ContainerReport::Reader report);
  void checkFigures(wire::AppRecord::Reader record);
  void onTaskStored(wire::Task::Reader task);
  void checkGangIsWhole(wire::Container::Reader member);
  void checkRunsOnce(TaskId task, const ContainerId& id);
  [[nodiscard]] bool mayRunAgain(const Run& run);

  Stage& stage_;
  std::map<ContainerId, Run> runs_;
  std::map<TaskId, std::vector<ContainerId>> startsByTask_;
  std::set<TaskId> results_;
  std::map<uint32_t, Ends> ends_;
  std::set<ContainerId> placed_;
  std::map<std::string, uint64_t> losses_;
  std::map<std::string, uint32_t> appsByKey_;
  std::map<uint32_t, std::string> keysByApp_;
  std::map<uint32_t, wire::AppState> endings_;
  size_t assignments_ = 0;
  size_t starts_ = 0;
  size_t allocations_ = 0;
  std::string managerTables_;  // Those that hold rows.
};

}  // namespace heddle::sim
