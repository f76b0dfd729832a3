#pragma once

#include <vector>

#include "apps/demandspike/basics.hpp"

namespace demandspike {

inline constexpr Time kLongestRun = 24h;
inline constexpr size_t kMostStages = 20'000;

// A stretch of time over which the rate, in requests a second, moves evenly.
struct Stage {
  Time length{};
  double from = 0;
  double to = 0;

  DEMANDSPIKE_FIELDS(Stage, length, from, to)
};

// How load varies over a run: by stages, or as a closed loop.
struct Shape {
  std::vector<Stage> stages{};
  uint32_t concurrency = 0;  // Above zero for a closed loop, which has no stages.
  uint64_t requests = 0;     // Zero unless the count is fixed.
  Time duration{};
  std::string text{};  // For reports.

  [[nodiscard]] bool closed() const { return concurrency > 0; }

  // It ends when its requests have been answered, whenever that is.
  [[nodiscard]] bool openEnded() const { return closed() && requests > 0; }

  DEMANDSPIKE_FIELDS(Shape, stages, concurrency, requests, duration, text)
};

// How far a run is at `now`, with `done` requests behind it: from zero to one.
inline float fractionOf(const Shape& shape, Time now, uint64_t done) {
  const double fraction = shape.openEnded()
                              ? static_cast<double>(done) / static_cast<double>(shape.requests)
                              : inSeconds(now) / inSeconds(shape.duration);
  return static_cast<float>(std::clamp(fraction, 0.0, 1.0));
}

// These throw Error.
Stage parseRamp(std::string_view rates, Time length);   // "1000", "100..5000"
Stage parseStage(std::string_view text);                // "10s:1000", "1m:100..5000"
std::vector<Stage> parseStages(std::string_view text);  // "10s:1000,2s:20000"

// The steady `base`, with `spike` in its place at each multiple of `period`.
std::vector<Stage> withSpikes(const Stage& base, const Stage& spike, Time period);

}  // namespace demandspike
