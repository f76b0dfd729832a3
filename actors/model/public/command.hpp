#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "schema/model_enums.h"

namespace heddle {

namespace wire {
struct Command;
}  // namespace wire

// What a container runs.
struct Command {
  std::vector<std::string> arguments;      // The program comes first. No shell reads them.
  std::vector<std::string> environment{};  // NAME=value; of two with one name, the later counts.
  std::string directory{};  // Where it starts. Empty: the container's private folder.
  std::chrono::milliseconds timeLimit{0};  // It is stopped after so long. Zero: never.
  uint16_t umask = 022;                    // For the files that it creates.

  // An attached `heddle run` sets these two. Applications leave them as they are.
  bool awaitsReader = false;  // It pauses when its log is full of output that nobody has fetched.
  wire::StdinSource stdinSource = wire::StdinSource::NONE;  // What a client offers as its stdin.

  // The time between SIGTERM and SIGKILL when it is stopped. Zero: the cluster's.
  std::chrono::milliseconds grace{0};
  uint8_t warnSignal = 0;                   // Such as SIGUSR1, before its time limit. Zero: none.
  std::chrono::milliseconds warnBefore{0};  // How long before.
  std::string stdoutFile{};    // Its stdout goes to this file, and not to its log. Empty: none.
  std::string stderrFile{};    // Likewise.
  bool mergesStreams = false;  // Its stderr goes where its stdout does, in their true order.
  // The scratch space that it may use in its private folder, in MiB. Zero: the node's default.
  uint64_t diskMib = 0;

  // Heddle's own: actors/model/command.hpp declares these.
  template <class Wire = wire::Command>
  static Command from(typename Wire::Reader command);
  template <class Wire = wire::Command>
  void write(typename Wire::Builder out) const;
};

}  // namespace heddle
