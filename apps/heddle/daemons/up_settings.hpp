#pragma once

#include "apps/heddle/commands/commands.hpp"

// What `heddle up` remembers from one time to the next.
namespace heddle::cli {

struct Layout {
  Resources size;
  std::vector<std::vector<std::string>> gpus;  // One list for each node.
  Owned<wire::GatewaySettings> gateway;
};

// Lays the given options over those of the last time, and remembers the result. A cluster that is
// running keeps the settings that it has.
Layout settleLayout(Terminal& terminal, const Home& home, const UpOptions& given, bool running);

}  // namespace heddle::cli
