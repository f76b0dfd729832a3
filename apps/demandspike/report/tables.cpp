#include "apps/demandspike/report/tables.hpp"

#include "apps/demandspike/report/numbers.hpp"

namespace demandspike {
namespace {

using Row = std::vector<std::string>;

std::string percentText(const Json& fraction) {
  return fmt::format("{:.0f}%", 100 * fraction.get<double>());
}

Row withHeadings(Row row) {
  row.insert(row.end(), {"sent", "ok", "failed", "p50", "p99"});
  return row;
}

Row withFigures(Row row, const Json& part) {
  row.insert(row.end(), {grouped(part.at("sent")), grouped(part.at("ok")),
                         grouped(part.at("failed")), latencyText(part.at("latency_ms").at("p50")),
                         latencyText(part.at("latency_ms").at("p99"))});
  return row;
}

Table workersTable(const Json& report) {
  Table table{"Workers", {withHeadings({"container", "node", "state", "progress"})}};
  table.rows[0].insert(table.rows[0].end(), {"cpu", "error"});
  for (const Json& worker : report.at("workers")) {
    Row& row = table.rows.emplace_back(
        withFigures({worker.at("container"), worker.at("node"), worker.at("state"),
                     percentText(worker.at("progress"))},
                    worker));
    row.insert(row.end(), {percentText(worker.at("cpu")), worker.at("error")});
  }
  return table;
}

Table partsTable(const std::string& title, const char* label, const Json& parts) {
  Table table{title, {withHeadings({label})}};
  for (const Json& part : parts) {
    table.rows.push_back(withFigures({part.at(label).get<std::string>()}, part));
  }
  return table;
}

Table timesTable(const Json& report) {
  Table table{"Times, from when each request was due",
              {{"time", "min", "mean", "p50", "p90", "p99", "p99.9", "max"}}};
  const auto add = [&](const char* label, const Json& times) {
    Row& row = table.rows.emplace_back(1, label);
    for (const Json& milliseconds : times) {
      row.push_back(latencyText(milliseconds));
    }
  };
  if (isOfContainers(report)) {
    add("to grant", report.at("grant_ms"));
  }
  add(isOfContainers(report) ? "to start" : "latency", report.at("latency_ms"));
  return table;
}

Table failuresTable(const Json& report) {
  static const std::map<std::string, std::string> kWhyDropped{
      {"behind", "the generator was too busy to send them in time"},
      {"backlog", "too many earlier ones were still waiting"},
      {"gap", "no worker was there to send them, or to report them"},
      {"stopped", "the run was stopped first"}};
  Table table{"Failed and dropped", {{"outcome", "count", "first cause"}}};
  for (const auto& [kind, count] : report.at("errors").items()) {
    table.rows.push_back({"failed: " + kind, grouped(count), report.at("causes").value(kind, "")});
  }
  for (const auto& [kind, count] : report.at("drops").items()) {
    table.rows.push_back({"dropped: " + kind, grouped(count), kWhyDropped.at(kind)});
  }
  return table;
}

Table thresholdsTable(const Json& report) {
  Table table{"Thresholds", {{"threshold", "result", "measured"}}};
  for (const Json& each : report.at("thresholds")) {
    table.rows.push_back(
        {each.at("threshold"), each.at("passed") ? "holds" : "broken", each.at("finding")});
  }
  return table;
}

}  // namespace

std::string latencyText(const Json& milliseconds) {
  return milliseconds.is_null() ? "-" : millisecondsText(milliseconds);
}

std::vector<Table> tablesOf(const Json& report) {
  std::vector<Table> tables{workersTable(report)};
  const size_t nodes = report.at("nodes").size();
  if (isOfContainers(report) || (nodes > 1 && nodes < report.at("workers").size())) {
    tables.push_back(partsTable("Nodes", "node", report.at("nodes")));
  }
  if (report.at("targets").size() > 1) {
    tables.push_back(partsTable("Targets", "target", report.at("targets")));
  }
  tables.insert(tables.end(), {timesTable(report), failuresTable(report), thresholdsTable(report)});
  std::erase_if(tables, [](const Table& table) { return table.rows.size() == 1; });
  return tables;
}

std::vector<std::string> remarksOn(const Json& report) {
  std::vector<std::string> remarks;
  for (const Json& gap : report.at("gaps")) {
    remarks.push_back(fmt::format(
        "a gap from {:.1f}s to {:.1f}s: the worker {} on {} {}", gap.at("from_s").get<double>(),
        gap.at("until_s").get<double>(), gap.at("container").get<std::string>(),
        gap.at("node").get<std::string>(), gap.at("cause").get<std::string>()));
  }
  remarks.insert(remarks.end(), report.at("notes").begin(), report.at("notes").end());
  return remarks;
}

}  // namespace demandspike
