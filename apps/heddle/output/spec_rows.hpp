#pragma once

#include "apps/heddle/output/rows.hpp"
#include "runtime/client/connection/wire_client.hpp"

namespace heddle::cli {

// Null if the caller may not see it, or none was kept.
Owned<wire::AppSpec> visibleSpec(WireClient& client, wire::AppReport::Reader app);

// A label and a value for what an application runs, and for each option that it has.
Rows specRows(wire::AppSpec::Reader spec);

}  // namespace heddle::cli
