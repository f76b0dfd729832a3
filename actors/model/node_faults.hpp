#pragma once

#include "actors/model/exit.hpp"

// Faults of a node that end a container which had begun to run.
namespace heddle {

// Tells such a `nodeFailed` from a failed launch. It is what `env` and `timeout` exit with when
// they fail themselves.
constexpr int kNodeFaultStatus = 125;

// How often one task runs again after such faults without using a retry. There is a limit because
// the task may be their cause.
constexpr uint32_t kExcusedNodeFaults = 4;

inline Exit cutShortByNode(std::string diagnostics) {
  return {wire::ExitReason::NODE_FAILED, kNodeFaultStatus, std::move(diagnostics)};
}

inline bool wasCutShortByNode(wire::Exit::Reader exit) {
  return exit.getReason() == wire::ExitReason::OUTPUT_LOST ||
         (exit.getReason() == wire::ExitReason::NODE_FAILED &&
          exit.getStatus() == kNodeFaultStatus);
}

}  // namespace heddle
