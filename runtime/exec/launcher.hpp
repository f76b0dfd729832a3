#pragma once

#include <variant>

#include "actors/model/exit.hpp"
#include "runtime/config/files.hpp"
#include "schema/master.capnp.h"

namespace heddle {

struct Outputs {
  int out;
  int err;
};

// Starts a container's first process as its user, or says why that could not be done. `mark` is one
// more entry for its environment. The caller must have only one thread.
std::variant<pid_t, Exit> startProcess(wire::Launch::Reader launch, Outputs outputs,
                                       const std::string& mark);

}  // namespace heddle
