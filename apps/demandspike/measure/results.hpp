#pragma once

#include <functional>

#include "apps/demandspike/measure/judge.hpp"
#include "apps/demandspike/plan/plan.hpp"
#include "apps/demandspike/plan/schedule.hpp"

namespace demandspike {

// A run's figures. A second stays open while requests that were due in it may still end; it is
// then settled, added to the totals and forgotten, so a longer run takes no more memory.
struct Results {
  using OnSecond = std::function<void(int64_t second, const Tally&)>;

  Seconds open{};
  int64_t settled = 0;  // The seconds before this one are settled.
  Tally total{};
  std::vector<Judge> judges{};
  Time end{};  // Of the load: as planned, unless it turns out to be sooner.
  uint64_t answeredInTime = 0;
  Time lastAnswerInTime{};
  std::string stopReason{};  // Empty unless the run was cut short.

  static Results startFor(const Plan& plan);

  void add(const Seconds& seconds);
  void stop(Time now, const std::string& reason);
  [[nodiscard]] bool stopped() const { return !stopReason.empty(); }

  // What `schedule` planned for a second, and nobody has accounted for, is dropped.
  void settleBefore(int64_t second, const Schedule& schedule, const OnSecond& onSecond);
  void settleAll(const Shape& shape, Time endedAt, const OnSecond& onSecond);

  // Why a threshold ends the run, if one does.
  [[nodiscard]] std::optional<std::string> reasonToStop() const;

  DEMANDSPIKE_FIELDS(Results, open, settled, total, judges, end, answeredInTime, lastAnswerInTime,
                     stopReason)
};

}  // namespace demandspike
