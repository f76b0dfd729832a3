#pragma once

#include "apps/demandspike/report/document.hpp"

namespace demandspike {

// A part of the report that the summary and the page both show.
struct Table {
  std::string title;
  std::vector<std::vector<std::string>> rows;  // The first has the headings.
};

// The tables that have something to say about this run.
std::vector<Table> tablesOf(const Json& report);

// The run's gaps and notes, as sentences.
std::vector<std::string> remarksOn(const Json& report);

// A dash if nothing was measured.
std::string latencyText(const Json& milliseconds);

inline bool isOfContainers(const Json& report) {
  return report.at("kind") == "containers";
}

}  // namespace demandspike
