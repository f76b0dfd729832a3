#pragma once

#include "apps/demandspike/report/document.hpp"

// The forms that a JSON report can take.
namespace demandspike {

std::string summaryText(const Json& report);
std::string csvText(const Json& report);
std::string htmlText(const Json& report);

}  // namespace demandspike
