#pragma once

#include "runtime/client/client.hpp"
#include "runtime/http/json/report_json.hpp"

namespace heddle {

// A flat object: the names that the query divides by, and then the figures. docs/usage.md describes
// it. `heddle usage --csv` has a column for each field.
Json toJson(const UsageRow& row, const UsageQuery& query);

}  // namespace heddle
