#pragma once

#include <optional>

#include "apps/demandspike/measure/tally.hpp"
#include "apps/demandspike/plan/threshold.hpp"

namespace demandspike {

// Holds a run to one threshold, a second at a time.
struct Judge {
  Threshold threshold{};
  Tally window{};           // The window that is under way.
  int64_t windowFrom = -1;  // Negative between windows.
  bool measured = false;
  double worst = 0;
  int64_t worstFrom = 0;

  // Seconds come in order. `end` is when the load ends, as far as is known.
  void add(int64_t second, const Tally& tally, Time end);
  void closeWindow(Time end);

  // Having nothing to measure, such as no reply in the window, does not pass.
  [[nodiscard]] bool passed() const { return measured && threshold.allows(worst); }
  [[nodiscard]] bool broken() const { return measured && !passed(); }

  DEMANDSPIKE_FIELDS(Judge, threshold, window, windowFrom, measured, worst, worstFrom)

private:
  [[nodiscard]] std::optional<double> measure(Time end) const;
};

// Replies a second, from `from` until `end` or the last of them.
double achievedRate(uint64_t answered, Time lastAnswer, Time from, Time end);

}  // namespace demandspike
