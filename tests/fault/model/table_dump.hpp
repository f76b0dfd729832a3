#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "actors/scheduler/engine.hpp"

namespace heddle::explorer {

// Each value, with the kind of row that it is from. Names are hashed.
using TableDump = std::vector<std::pair<std::string_view, uint64_t>>;

// All that a scheduler's next decisions depend on, and that no scan of its other rows would give.
TableDump dumpTables(const scheduler::Engine& engine);

}  // namespace heddle::explorer
