#pragma once

#include "apps/demandspike/plan/settings.hpp"
#include "apps/demandspike/plan/target.hpp"
#include "apps/demandspike/plan/threshold.hpp"

namespace demandspike {

inline constexpr uint32_t kMostWorkers = 200;

// A whole run, checked, and with the files that it names read in. It may hold secrets, so it
// reaches the master and the workers as a file.
struct Plan {
  Subject subject = Subject::kHttp;
  std::string name = "demandspike";
  Shape shape{};
  std::vector<Threshold> thresholds{};
  Time timeout = 10s;
  Time maxLag = 100ms;

  std::vector<Target> targets{};
  uint32_t connections = 1024;
  uint64_t maxReplyBytes = 64 * kMib;
  bool keepAlive = true;
  bool verifies = true;
  std::string authorities{};  // PEM. Empty: the system's.
  bool allowsUnreachable = false;

  uint32_t workers = 0;  // Zero: the master decides.
  Time startTimeout = 5min;
  Time orphanTimeout = 2min;
  Time hold = 1s;

  // Of each worker, or each container asked for.
  int64_t milliCores = 1000;
  int64_t memoryMib = 0;

  // These throw Error.
  static Plan from(const Settings& settings, Subject subject);
  static Plan load(const Path& file);

  [[nodiscard]] std::vector<Origin> origins() const;
  [[nodiscard]] heddle::Resources size() const { return {milliCores, memoryMib}; }
  [[nodiscard]] heddle::Resources masterSize() const;

  DEMANDSPIKE_FIELDS(Plan, subject, name, shape, thresholds, timeout, maxLag, targets, connections,
                     maxReplyBytes, keepAlive, verifies, authorities, allowsUnreachable, workers,
                     startTimeout, orphanTimeout, hold, milliCores, memoryMib)
};

// A plan as a file for `Plan::load`. It is in memory only, and child processes inherit it.
class PlanFile {
public:
  explicit PlanFile(const Plan& plan);

  [[nodiscard]] std::string path() const { return fmt::format("/proc/self/fd/{}", file_.get()); }

private:
  Fd file_;
};

}  // namespace demandspike
