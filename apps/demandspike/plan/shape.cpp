#include "apps/demandspike/plan/shape.hpp"

#include "apps/demandspike/plan/parsing.hpp"

namespace demandspike {

Stage parseRamp(std::string_view rates, Time length) {
  const auto ends = splitAt(rates, "..");
  if (ends.size() > 2 || rates.find("...") != std::string_view::npos) {
    throw Error("'{}' is not a ramp; write it like 100..5000", rates);
  }
  return {length, parseRate(ends.front()), parseRate(ends.back())};
}

Stage parseStage(std::string_view text) {
  const auto parts = splitAt(text, ":");
  if (parts.size() != 2) {
    throw Error("'{}' is not a stage; write a time and a rate, like 10s:1000 or 1m:100..5000",
                text);
  }
  return parseRamp(parts[1], parseTime(parts[0], kLongestRun));
}

std::vector<Stage> parseStages(std::string_view text) {
  std::vector<Stage> stages;
  for (const std::string_view stage : splitAt(text, ",")) {
    stages.push_back(parseStage(stage));
  }
  if (stages.size() > kMostStages) {
    throw Error("there may be at most {} stages; join some", kMostStages);
  }
  return stages;
}

std::vector<Stage> withSpikes(const Stage& base, const Stage& spike, Time period) {
  if (spike.length >= period) {
    throw Error("a spike of {} does not fit in every {}; shorten it, or lengthen --every",
                timeText(spike.length), timeText(period));
  }
  if (period >= base.length) {
    throw Error("the first spike would come after {}, when the run is over; lengthen --duration",
                timeText(period));
  }
  if (static_cast<size_t>(base.length / period) > kMostStages / 2) {
    throw Error("there may be at most {} spikes; lengthen --every", kMostStages / 2);
  }
  std::vector<Stage> stages{{period, base.from, base.from}};
  for (Time at = period; at < base.length; at += period) {
    const Time room = std::min(period, base.length - at);
    const Time length = std::min(spike.length, room);
    const double part = inSeconds(length) / inSeconds(spike.length);
    stages.push_back({length, spike.from, std::lerp(spike.from, spike.to, part)});
    if (room > length) {
      stages.push_back({room - length, base.from, base.from});
    }
  }
  return stages;
}

}  // namespace demandspike
