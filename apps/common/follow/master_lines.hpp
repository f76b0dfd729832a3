#pragma once

#include <string_view>

#include "apps/common/terminal/interactive_terminal.hpp"
#include "runtime/client/client.hpp"

// For a program that reads what its own managed master prints, rather than passing it on.
namespace heddle {

class MasterListener {
public:
  virtual ~MasterListener() = default;

  // A whole line of the master's stdout, without its line feed.
  virtual void onLine(std::string_view line) = 0;
  // Once this is true, no more is read.
  [[nodiscard]] virtual bool hasEnough() const = 0;

  // These two must not block. `notice` says why the application waits.
  virtual void notice(std::string_view text) = 0;
  virtual void onManagerAway() = 0;
};

// Reads the stdout of each attempt's master in turn, from its start, until the application has
// finished. Output that is missing gets a notice on `terminal`.
void readMasterLines(Client& client, InteractiveTerminal& terminal, const AppId& app,
                     MasterListener& listener);

}  // namespace heddle
