#pragma once

#include "runtime/client/client.hpp"
#include "runtime/client/terminal.hpp"

// Showing an application to a person. Each of these returns an exit status.
namespace heddle {

// Submits, prints the output as it comes, and exits as the application did. Ctrl-C, or a closed
// pipe, kills the application.
int runAttached(Client& client, Terminal& terminal, const Submission& submission);

// Waits without output, and exits as the application did.
int waitFor(Client& client, Terminal& terminal, const AppId& app);

struct LogChoice {
  bool follow = false;
  std::optional<uint32_t> task;
  std::string container;
};

int printLogs(Client& client, Terminal& terminal, const AppId& app, const LogChoice& choice);

}  // namespace heddle
