#pragma once

#include <string>
#include <vector>

#include "runtime/config/home.hpp"

// What the manager, the node and the gateway have in common as processes.
namespace heddle::cli {

struct DaemonOptions {
  std::string logLevel = "info";
  std::string logFile;
  std::vector<std::string> config;
  bool noGateway = false;  // `heddle up` starts one gateway for all its daemons.
};

// Those that were given, or else the home's own, if it has one.
std::vector<std::string> configFiles(const Home& home, const DaemonOptions& daemon);

// Says why a daemon could not start.
std::string lastLineOf(const Path& log);

}  // namespace heddle::cli
