#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/client/follow.hpp"

// Each command's options, and the function that carries it out and returns an exit status.
namespace heddle::cli {

struct DaemonOptions {
  std::string logLevel = "info";
  std::string logFile;
  std::string config;
};

struct NodeOptions {
  std::string name;
  std::string rack = "default-rack";
  Resources size;  // A zero dimension: the machine's.
};

struct UpOptions {
  uint32_t nodes = 0;  // Zero, here and in `size`: as last time, or else the default.
  Resources size;
  std::string config;
};

struct RunOptions {
  Submission submission;
  std::vector<std::string> arguments;
  std::vector<std::string> variables;
  std::optional<std::string> array;
  std::optional<std::string> eachLine;
  bool detach = false;
};

int runManager(const DaemonOptions& daemon);
int runNode(const DaemonOptions& daemon, NodeOptions options);
int up(Terminal& terminal, const UpOptions& options);
int down(Terminal& terminal);

int submit(Terminal& terminal, RunOptions options);
int kill(Terminal& terminal, const AppId& app);

int info(Terminal& terminal, bool json);
int listApps(Terminal& terminal, bool json);
int listNodes(Terminal& terminal, bool json);
int status(Terminal& terminal, const AppId& app, bool json, bool containers);

int backUp(Terminal& terminal, const Path& file);
int restore(Terminal& terminal, const Path& file);
int inspect(Terminal& terminal, const Path& file, bool json);
int release(Terminal& terminal, const AppId& app);

Resources machineSize();

// Asks the manager for a node's credential, and saves it in the node's folder.
void enrolNode(Client& client, const std::string& name);

}  // namespace heddle::cli
