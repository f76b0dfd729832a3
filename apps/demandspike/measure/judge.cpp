#include "apps/demandspike/measure/judge.hpp"

namespace demandspike {

double achievedRate(uint64_t answered, Time lastAnswer, Time from, Time end) {
  return answered == 0 ? 0
                       : static_cast<double>(answered) /
                             inSeconds(std::max(std::max(end, lastAnswer) - from, 1ns));
}

void Judge::add(int64_t second, const Tally& tally, Time end) {
  if (second < threshold.from || second >= threshold.to || startOf(second) >= end) {
    return;
  }
  windowFrom = windowFrom < 0 ? second : windowFrom;
  window += tally;
  const Time reached = std::min(end, startOf(second + 1));
  const auto soFar = threshold.stops && threshold.period == 0 ? measure(reached) : std::nullopt;
  if (second + 1 - windowFrom == threshold.period || second + 1 == threshold.to ||
      (soFar && !threshold.allows(*soFar))) {
    closeWindow(reached);
  }
}

void Judge::closeWindow(Time end) {
  const auto value = windowFrom < 0 ? std::nullopt : measure(end);
  if (value && (!measured || (threshold.below ? *value > worst : *value < worst))) {
    measured = true;
    worst = *value;
    worstFrom = windowFrom;
  }
  window = {};
  windowFrom = -1;
}

std::optional<double> Judge::measure(Time end) const {
  using enum Threshold::Metric;
  const Histogram& times = threshold.ofGrants ? window.grant : window.latency;
  const uint64_t unwanted = window[Outcome::kStopped];
  const uint64_t planned = window.planned() - unwanted;
  const auto ifAny = [](uint64_t count, double value) {
    return count > 0 ? std::optional(value) : std::nullopt;
  };
  switch (threshold.metric) {
    case kPercentile: return ifAny(times.count(), times.percentileMs(threshold.percentile));
    case kMean: return times.count() > 0 ? std::optional(times.meanMs()) : std::nullopt;
    case kErrors: return ifAny(window.sent(), percentOf(window.failed(), window.sent()));
    case kDropped: return ifAny(planned, percentOf(window.dropped() - unwanted, planned));
    case kRateOfPlan: return ifAny(planned, percentOf(window.answered, planned));
    case kRate: return achievedRate(window.answered, window.lastAnswer, startOf(windowFrom), end);
  }
  return std::nullopt;
}

}  // namespace demandspike
