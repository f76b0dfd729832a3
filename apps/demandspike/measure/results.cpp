#include "apps/demandspike/measure/results.hpp"

namespace demandspike {

Results Results::startFor(const Plan& plan) {
  Results results{.end = plan.shape.duration};
  for (const Threshold& threshold : plan.thresholds) {
    results.judges.push_back({threshold});
  }
  return results;
}

void Results::add(const Seconds& seconds) {
  for (const auto& [second, tally] : seconds) {
    open[std::max(second, settled)] += tally;
  }
}

void Results::stop(Time now, const std::string& reason) {
  if (!stopped()) {
    stopReason = reason;
    end = std::clamp(now, 0ns, end);
  }
}

void Results::settleBefore(int64_t second, const Schedule& schedule, const OnSecond& onSecond) {
  for (; settled < second && (startOf(settled) < end || !open.empty()); ++settled) {
    Tally tally = std::move(open[settled]);
    open.erase(settled);
    const Time next = startOf(settled + 1);
    const uint64_t planned = schedule.dueBefore(next) - schedule.dueBefore(startOf(settled));
    // Workers may learn of a stop a moment before the master does.
    const Outcome missing = stopped() && next > end - 500ms ? Outcome::kStopped : Outcome::kGap;
    tally[missing] += planned - std::min(planned, tally.planned());
    total += tally;
    if (startOf(settled) < end) {
      answeredInTime += tally.answered;
      lastAnswerInTime = std::max(lastAnswerInTime, tally.lastAnswer);
    }
    for (Judge& judge : judges) {
      judge.add(settled, tally, end);
    }
    onSecond(settled, tally);
  }
}

void Results::settleAll(const Shape& shape, Time endedAt, const OnSecond& onSecond) {
  const Schedule schedule(shape);
  end = shape.openEnded() ? std::min(end, endedAt) : end;
  settleBefore(INT64_MAX, schedule, onSecond);
  const uint64_t planned = shape.closed() ? shape.requests : schedule.size();
  total[stopped() ? Outcome::kStopped : Outcome::kGap] +=
      planned - std::min(planned, total.planned());
  for (Judge& judge : judges) {
    judge.closeWindow(end);
  }
}

std::optional<std::string> Results::reasonToStop() const {
  for (const Judge& judge : judges) {
    if (judge.threshold.stops && judge.broken()) {
      return fmt::format("'{}' was broken", judge.threshold.text);
    }
  }
  return std::nullopt;
}

}  // namespace demandspike
