#pragma once

#include <string>
#include <string_view>

#include "actors/model/exit.hpp"
#include "actors/model/text.hpp"

// The master of a cancelled task releases its container, and these diagnostics tell that exit from
// any other release.
namespace heddle {

constexpr std::string_view kCancelledDiagnostics = "it was cancelled";

inline bool isCancellation(const Exit& exit) {
  return exit.reason == wire::ExitReason::RELEASED && exit.diagnostics == kCancelledDiagnostics;
}

// The word that users see.
inline std::string reasonNameOf(const Exit& exit) {
  return isCancellation(exit) ? "cancelled" : nameOf(exit.reason);
}

}  // namespace heddle
