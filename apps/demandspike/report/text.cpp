#include <absl/strings/ascii.h>

#include "apps/common/terminal/table.hpp"
#include "apps/demandspike/report/formats.hpp"
#include "apps/demandspike/report/numbers.hpp"
#include "apps/demandspike/report/tables.hpp"

namespace demandspike {
namespace {

// "a 1, b 2": plain, for scripts to read.
std::string listed(const Json& counts) {
  std::string text;
  for (const auto& [name, count] : counts.items()) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", name, count.get<uint64_t>());
  }
  return text;
}

std::string totalsText(const Json& report) {
  const Json& rate = report.at("rate");
  std::string text = fmt::format(
      "{}\nrate {}{} over {}s\n", listed(report.at("requests")), rateText(rate.at("achieved")),
      rate.at("planned").is_null() ? "" : " of " + rateText(rate.at("planned")) + " planned,",
      report.at("duration_s").get<double>());
  if (!isOfContainers(report)) {
    text += fmt::format("replies {}\ntraffic {} out, {} in, on {}\n", listed(report.at("statuses")),
                        bytesText(report.at("bytes").at("sent")),
                        bytesText(report.at("bytes").at("received")),
                        heddle::counted(report.at("connections").at("opened"), "connection"));
  }
  return text;
}

}  // namespace

std::string summaryText(const Json& report) {
  std::string text;
  for (Table& table : tablesOf(report)) {
    for (std::string& heading : table.rows.front()) {
      absl::AsciiStrToUpper(&heading);
    }
    text += heddle::table(table.rows) + "\n";
  }
  text += totalsText(report) + "\n";
  for (const std::string& remark : remarksOn(report)) {
    text += "Note: " + heddle::printable(remark) + "\n";
  }
  for (const Json& problem : report.at("problems")) {
    text += "FAILED: " + heddle::printable(problem.get<std::string>()) + "\n";
  }
  return text + (report.at("passed") ? "PASSED\n" : "");
}

// Only numbers, so a spreadsheet finds nothing in it to run.
std::string csvText(const Json& report) {
  std::vector<std::pair<std::string, Json::json_pointer>> columns;
  for (const std::string name : {"second", "planned", "sent", "ok", "failed", "dropped", "begun",
                                 "answered", "bytes_sent", "bytes_received"}) {
    columns.emplace_back(name, "/" + name);
  }
  for (const std::string kind : {"latency", "grant"}) {
    for (const std::string name : {"min", "mean", "p50", "p90", "p99", "p99_9", "max"}) {
      if (report.contains(kind + "_ms")) {
        columns.emplace_back(kind + "_" + name + "_ms", "/" + kind + "_ms/" + name);
      }
    }
  }
  std::string text;
  for (const auto& [name, place] : columns) {
    text += name + ",";
  }
  text.back() = '\n';
  for (const Json& second : report.at("seconds")) {
    for (const auto& [name, place] : columns) {
      text +=
          (second.contains(place) && second.at(place).is_number() ? second.at(place).dump() : "") +
          ",";
    }
    text.back() = '\n';
  }
  return text;
}

}  // namespace demandspike
