#pragma once

#include "apps/demandspike/measure/results.hpp"

namespace demandspike {

// What one worker container has reported.
struct WorkerRecord {
  static constexpr std::string_view kRunning = "running";
  static constexpr std::string_view kCompleted = "completed";
  static constexpr std::string_view kStopped = "stopped";

  std::string container{};
  std::string node{};
  uint32_t share = 0;
  Time from{};   // When it took up the share.
  Time until{};  // How far it has reported.
  int64_t settledBefore = 0;
  uint64_t reports = 0;
  Tally tally{};
  Time cpu{};
  std::string state{kRunning};  // Or how it was lost, such as "preempted".
  std::string loss{};           // Completes a sentence about a lost worker.

  [[nodiscard]] bool running() const { return state == kRunning; }

  DEMANDSPIKE_FIELDS(WorkerRecord, container, node, share, from, until, settledBefore, reports,
                     tally, cpu, state, loss)
};

// All that a master knows of its run. The report is made from it, and a checkpoint is a copy of it.
struct Record {
  Results results{};
  uint64_t checkpoints = 0;
  Time wallStart{};
  uint32_t shares = 0;
  std::vector<WorkerRecord> workers{};  // In the order they began.
  std::map<uint32_t, Tally> targets{};
  std::map<std::string, Tally> nodes{};  // What belongs to a node but to no worker.
  std::vector<std::string> notes{};

  DEMANDSPIKE_FIELDS(Record, results, checkpoints, wallStart, shares, workers, targets, nodes,
                     notes)
};

}  // namespace demandspike
