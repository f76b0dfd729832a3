#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "schema/model.capnp.h"

namespace heddle {

// What a container runs.
struct Command {
  std::vector<std::string> arguments;
  std::vector<std::string> environment{};  // NAME=value; of two with one name, the later counts.
  std::string directory{};                 // Empty: the container's private folder.
  std::chrono::milliseconds timeLimit{0};  // Zero: none.
  uint16_t umask = 022;
  bool awaitsReader = false;  // Somebody streams its output, so it pauses rather than lose any.
  wire::StdinSource stdinSource = wire::StdinSource::NONE;

  static Command from(wire::Command::Reader command);
  void write(wire::Command::Builder out) const;
};

}  // namespace heddle
