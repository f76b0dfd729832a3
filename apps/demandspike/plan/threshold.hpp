#pragma once

#include "apps/demandspike/plan/shape.hpp"

namespace demandspike {

// A condition that a run must meet, like "p99<200ms" or "errors<1% every 5s".
struct Threshold {
  enum class Metric : uint8_t { kPercentile, kMean, kErrors, kDropped, kRate, kRateOfPlan };

  std::string text{};
  Metric metric = Metric::kPercentile;
  double percentile = 0;
  bool ofGrants = false;  // About containers' time to grant, rather than latency.
  bool below = true;
  bool orEqual = false;
  double limit = 0;  // In `unit()`.

  // In seconds. With a `period`, each window of that length is judged alone.
  int64_t from = 0;
  int64_t to = secondOf(kLongestRun);
  int64_t period = 0;

  bool stops = false;    // Breaking it ends the run.
  bool implied = false;  // The user did not give it.

  // Throws Error, also if a run of this shape could never be judged by it.
  static Threshold parse(std::string_view text, const Shape& shape);

  [[nodiscard]] bool allows(double value) const {
    return value == limit ? orEqual : (value < limit) == below;
  }

  [[nodiscard]] std::string_view unit() const;

  DEMANDSPIKE_FIELDS(Threshold, text, metric, percentile, ofGrants, below, orEqual, limit, from, to,
                     period, stops, implied)
};

}  // namespace demandspike
