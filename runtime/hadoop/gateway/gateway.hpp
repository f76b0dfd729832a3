#pragma once

#include "runtime/client/terminal.hpp"
#include "schema/config.capnp.h"

namespace heddle::hadoop {

// Serves YARN's protocols until it is told to stop. It takes its pid file once it is ready.
int runGateway(Terminal& terminal, wire::GatewayPlan::Reader plan);

}  // namespace heddle::hadoop
