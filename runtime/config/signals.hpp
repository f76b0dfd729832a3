#pragma once

#include <chrono>
#include <string_view>

// Signals as people type them. Each parser throws Error, with an example, on anything else.
namespace heddle {

int parseSignal(std::string_view text);  // "USR1", "SIGUSR1", "usr1", "10"

struct TimeLimitWarning {
  int signal = 0;
  std::chrono::milliseconds before{0};
};
TimeLimitWarning parseWarning(std::string_view text);  // "USR1@5m"

}  // namespace heddle
