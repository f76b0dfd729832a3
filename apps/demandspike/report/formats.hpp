#pragma once

#include "apps/demandspike/report/document.hpp"

// The other formats, each made from the JSON report.
namespace demandspike {

std::string summaryText(const Json& report);
std::string csvText(const Json& report);
std::string htmlText(const Json& report);

}  // namespace demandspike
