#pragma once

#include "apps/common/stdin/caller_stdin.hpp"
#include "apps/common/follow/log_reader.hpp"

// Showing an application to a person. Each of these returns an exit status.
namespace heddle {

// Submits, prints the output as it comes, and exits as the application did. Ctrl-C, or a closed
// pipe, kills the application. `input`, which may be null, is for a lone task or a managed master.
int runAttached(Client& client, Terminal& terminal, Submission submission,
                CallerStdin* input = nullptr);

// Waits without output until it has finished, and returns its last report.
AppReport awaitEnd(Client& client, Terminal& terminal, const AppId& app);

// Likewise, and exits as the application did.
int waitFor(Client& client, Terminal& terminal, const AppId& app);

// The last lines of stderr from the task or master that failed the application. None if the caller
// may not read them.
std::vector<std::string> lastWordsOf(Client& client, wire::AppReport::Reader app);

int printLogs(Client& client, Terminal& terminal, const AppId& app, const LogChoice& choice);

}  // namespace heddle
