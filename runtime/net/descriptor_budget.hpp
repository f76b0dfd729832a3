#pragma once

#include <algorithm>
#include <cstdint>

#include "runtime/net/connection_slots.hpp"

namespace heddle {

// How a manager divides the files that it may have open, so that it never runs out of them.
struct DescriptorBudget {
  // `httpConnections` is the setting, or zero if there is no HTTP server.
  DescriptorBudget(int64_t openFiles, int64_t httpConnections) {
    const int64_t forFiles = std::min<int64_t>(openFiles / 4, 512);
    http.claimed = std::min(httpConnections, openFiles / 16);
    http.spare = httpConnections > 0 ? (http.claimed / 4) + 4 : 0;
    // Each request has a second connection, to the manager, and as many again may lie idle.
    const int64_t rest = openFiles - forFiles - (2 * (http.claimed + http.spare)) - http.claimed;
    gate.spare = std::max<int64_t>(rest / 8, 1);
    gate.claimed = rest - gate.spare;
  }

  ConnectionSlots::Size gate;
  ConnectionSlots::Size http;
};

}  // namespace heddle
