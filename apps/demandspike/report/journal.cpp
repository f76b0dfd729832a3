#include "apps/demandspike/report/journal.hpp"

#include "apps/demandspike/report/document.hpp"

namespace demandspike {

void Journal::notice(const std::string& text) const {
  write_(jsonText({{"notice", text}}));
}

void Journal::snapshot(const Snapshot& snapshot, const Plan& plan, const Schedule& schedule) const {
  const Time now = startOf(snapshot.second);
  const Json times = timesJson(snapshot.recent.latency);
  Json line{{"second", snapshot.second},
            {"percent", std::lround(100 * snapshot.fraction)},
            {"rate", snapshot.answered},
            {"p50", times.at("p50")},
            {"p99", times.at("p99")},
            {"max", times.at("max")},
            {"ok", snapshot.total.ok()},
            {"failed", snapshot.total.failed()},
            {"dropped", snapshot.total.dropped()},
            {"crew", snapshot.workers}};
  if (!plan.shape.closed()) {
    line["plan"] = schedule.dueBefore(now) - schedule.dueBefore(now - 1s);
  }
  if (!snapshot.recent.causes.empty()) {
    line["cause"] = snapshot.recent.causes.begin()->second;
  }
  write_(jsonText({{"pulse", std::move(line)}}));
}

Results::OnSecond Journal::secondWriter() const {
  return [this](int64_t second, const Tally& tally) {
    write_(jsonText({{"second", secondJson(second, tally)}}));
  };
}

std::string Journal::conclude(const Plan& plan, Record& record, Time endedAt,
                              const heddle::AppId& app) const {
  record.results.settleAll(plan.shape, endedAt, secondWriter());
  const Json report = reportJson(plan, record, app);
  write_(jsonText({{"report", report}}));
  return report.at("problems").empty() ? "" : report.at("problems").front().get<std::string>();
}

}  // namespace demandspike
