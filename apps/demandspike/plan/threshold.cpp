#include "apps/demandspike/plan/threshold.hpp"

#include "apps/demandspike/plan/parsing.hpp"

namespace demandspike {
namespace {

using Metric = Threshold::Metric;

void readMetric(Threshold& threshold, std::string_view name) {
  constexpr std::string_view kGrant = "grant.";
  threshold.ofGrants = name.starts_with(kGrant);
  const std::string_view bare = name.substr(threshold.ofGrants ? kGrant.size() : 0);
  std::string_view digits = bare.starts_with('p') ? bare.substr(1) : "";
  const auto percentile = bare == "max" ? 100 : takeNumber(digits);
  if (percentile > 0 && percentile <= 100 && digits.empty()) {
    threshold.percentile = *percentile;
  } else if (bare == "mean") {
    threshold.metric = Metric::kMean;
  } else if (name == "errors") {
    threshold.metric = Metric::kErrors;
  } else if (name == "dropped") {
    threshold.metric = Metric::kDropped;
  } else if (name == "rate") {
    threshold.metric = Metric::kRate;
  } else {
    throw Error(
        "there is no measure '{}'; use a percentile like p99.9, or mean, max, errors, "
        "dropped or rate",
        name);
  }
}

void readLimit(Threshold& threshold, std::string_view text) {
  static const std::map<std::string_view, double> kMilliseconds{
      {"us", 1e-3}, {"µs", 1e-3}, {"ms", 1}, {"s", 1e3}, {"m", 60e3}};
  std::string_view unit = text;
  const auto number = takeNumber(unit);
  if (threshold.metric == Metric::kRate && unit != "%") {
    threshold.limit = parseRate(text);
  } else if (threshold.unit() == "ms") {
    if (!number || !kMilliseconds.contains(unit)) {
      throw Error("'{}' is not a time; write it with a unit, like 200ms or 1.5s", text);
    }
    threshold.limit = *number * kMilliseconds.at(unit);
  } else if (number && *number <= 100 && (unit == "%" || (unit.empty() && *number == 0))) {
    threshold.metric = threshold.metric == Metric::kRate ? Metric::kRateOfPlan : threshold.metric;
    threshold.limit = *number;
  } else {
    throw Error("'{}' is not a percentage; write it like 0.5%", text);
  }
}

int64_t wholeSeconds(std::string_view text) {
  const Time time = text == "0" || text == "0s" ? 0s : parseTime(text, kLongestRun);
  if (time % 1s != 0s) {
    throw Error("'{}' is not a whole number of seconds, as a window needs", text);
  }
  return secondOf(time);
}

void readWindow(Threshold& threshold, std::string_view text, const Shape& shape) {
  const auto ends = splitAt(text, "..");
  if (ends.size() == 2) {
    threshold.from = wholeSeconds(ends[0]);
    threshold.to = ends[1].empty() ? threshold.to : wholeSeconds(ends[1]);
  }
  if (ends.size() != 2 || threshold.from >= threshold.to) {
    throw Error("'{}' is not a window; write it like 10s..20s, or 10s.. for the rest of the run",
                text);
  }
  if (startOf(threshold.from) >= shape.duration) {
    throw Error("the window {} begins after the run's {}; move it earlier", text,
                timeText(shape.duration));
  }
}

}  // namespace

Threshold Threshold::parse(std::string_view text, const Shape& shape) {
  Threshold threshold{.text = std::string(trimmed(text))};
  const std::string words = lowered(text);
  const auto aroundEvery = splitAt(words, " every ");
  const auto aroundIn = splitAt(aroundEvery.front(), " in ");
  const std::string_view condition = aroundIn.front();
  const size_t sign = condition.find_first_of("<>");
  if (sign == std::string_view::npos || aroundEvery.size() > 2 || aroundIn.size() > 2) {
    throw Error(
        "'{}' is not a threshold; write it in quotes, like 'p99<200ms', 'errors<1% every "
        "5s' or 'rate>=99% in 10s..20s'",
        text);
  }
  threshold.below = condition[sign] == '<';
  threshold.orEqual = condition.substr(sign + 1).starts_with('=');
  readMetric(threshold, trimmed(condition.substr(0, sign)));
  readLimit(threshold, trimmed(condition.substr(sign + (threshold.orEqual ? 2 : 1))));
  if (aroundIn.size() == 2) {
    readWindow(threshold, aroundIn.back(), shape);
  }
  threshold.period = aroundEvery.size() == 2 ? wholeSeconds(aroundEvery.back()) : 0;
  if (aroundEvery.size() == 2 && threshold.period == 0) {
    throw Error("'{}' has windows of no length; write it like 'every 5s'", text);
  }
  if (threshold.limit == 0 && threshold.below && !threshold.orEqual) {
    throw Error("'{}' can never hold; to allow none, write <=0", text);
  }
  if (threshold.metric == Metric::kRateOfPlan && shape.closed()) {
    throw Error("a closed loop plans no rate for '{}'; give requests a second", text);
  }
  return threshold;
}

std::string_view Threshold::unit() const {
  switch (metric) {
    case Metric::kPercentile:
    case Metric::kMean: return "ms";
    case Metric::kRate: return "/s";
    default: return "%";
  }
}

}  // namespace demandspike
