#pragma once

#include "actors/model/exit.hpp"
#include "runtime/node/launch/launcher.hpp"

// What a container's first process is given, and what to say if it cannot start.
namespace heddle {

// With its whole environment and its folder. `mark` is one more entry for the environment.
Command containerCommand(wire::Launch::Reader launch, const Account& user,
                         const Path& privateFolder, const std::string& mark);

// Tells the node's faults from the user's.
Exit explainStartFailure(const StartFailure& failure, const ProcessSpec& spec,
                         std::string_view node);

}  // namespace heddle
