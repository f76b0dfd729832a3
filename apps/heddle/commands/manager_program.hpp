#pragma once

#include "apps/heddle/daemons/daemon.hpp"
#include "runtime/client/terminal.hpp"

// The commands that need the manager's libraries, which would slow every start of `heddle`. Only
// `heddle-manager` has the real ones. In `heddle`, each executes that with the same arguments.
namespace heddle::cli {

int runManager(const DaemonOptions& daemon);
int runBackup(Terminal& terminal, const Path& file);
int runRestore(Terminal& terminal, const Path& file, const std::vector<std::string>& config);
int runInspect(Terminal& terminal, const Path& file, bool json);

}  // namespace heddle::cli
