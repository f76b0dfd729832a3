#pragma once

#include <optional>

#include "actors/model/resources.hpp"
#include "apps/common/terminal/interactive_terminal.hpp"

namespace heddle::cli {

struct SimulateOptions {
  std::string workload;
  std::chrono::milliseconds history{0};
  std::vector<std::vector<std::string>> configs;
  std::string nodes;  // A number or a file.
  Resources size;     // A zero dimension: each node's own.
  std::optional<int64_t> gpus;
  std::string page;
};

int simulate(InteractiveTerminal& terminal, const SimulateOptions& options, bool json);

}  // namespace heddle::cli
