#pragma once

#include "apps/demandspike/measure/record.hpp"

// The JSON report. Every other form of report is made from it.
namespace demandspike {

using Json = nlohmann::ordered_json;

// Bytes that are not UTF-8 are replaced.
inline std::string jsonText(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json countsJson(const Tally& tally);
Json timesJson(const Histogram& times);
Json secondJson(int64_t second, const Tally& tally);

// The whole report but `seconds`, for a record whose results are all settled.
Json reportJson(const Plan& plan, const Record& record, const heddle::AppId& app);

}  // namespace demandspike
