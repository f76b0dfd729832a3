#pragma once

#include <functional>

#include "runtime/os/files.hpp"
#include "schema/config.capnp.h"

namespace heddle::hadoop {

// Serves YARN's protocols until it is told to stop. It takes its pid file once it is ready. A
// user's own gateway then gives `announce` its HADOOP_CONF_DIR.
int runGateway(wire::GatewayPlan::Reader plan, const std::function<void(const Path&)>& announce);

}  // namespace heddle::hadoop
