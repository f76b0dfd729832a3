#pragma once

#include "actors/manager/cluster.hpp"

namespace heddle::manager {

// Checks a submission and fills in its defaults. Throws Error for what could never run.
Owned<wire::AppSpec> admit(const Cluster& cluster, const std::string& user,
                           wire::AppSpec::Reader spec);

}  // namespace heddle::manager
