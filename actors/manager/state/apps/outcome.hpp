#pragma once

#include <string>

#include "actors/model/owned.hpp"
#include "actors/model/text.hpp"
#include "schema/model.capnp.h"

namespace heddle::manager {

using Outcome = Owned<wire::Outcome>;

inline Outcome makeOutcome(wire::AppState state, int exitCode, const std::string& diagnostics) {
  return Outcome::build([&](auto out) {
    out.setState(state);
    out.setExitCode(exitCode);
    out.setDiagnostics(clipped(diagnostics));
  });
}

}  // namespace heddle::manager
