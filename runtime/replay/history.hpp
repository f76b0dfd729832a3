#pragma once

#include <chrono>

#include "runtime/replay/workload.hpp"

namespace heddle::replay {

// What was submitted to the running cluster in the last so long, and its nodes.
Workload readHistory(std::chrono::milliseconds period);

}  // namespace heddle::replay
