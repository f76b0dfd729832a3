#include "runtime/node/launch/signal_receivers.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <iterator>
#include <string>
#include <string_view>

#include "actors/policy/time_bounds.hpp"
#include "runtime/os/process.hpp"

namespace heddle {
namespace {

constexpr std::array kSignalsForAll{SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                    SIGKILL, SIGSTOP, SIGTSTP, SIGCONT};

// The kernel lists them as a hexadecimal mask, whose lowest bit is signal 1.
bool hasHandlerFor(pid_t pid, int number) {
  constexpr std::string_view kCaught = "\nSigCgt:";
  const std::string status = procFile(pid, "status");
  const size_t at = status.find(kCaught);
  return at != std::string::npos &&
         ((std::strtoull(&status[at + kCaught.size()], nullptr, 16) >> (number - 1)) & 1U) != 0;
}

}  // namespace

std::vector<pid_t> receiversOf(int number, const std::vector<pid_t>& processes) {
  if (number < 1 || number > kHighestSignal) {
    return {};
  }
  std::vector<pid_t> handlers;
  if (std::ranges::count(kSignalsForAll, number) == 0) {
    std::ranges::copy_if(processes, std::back_inserter(handlers),
                         [&](pid_t pid) { return hasHandlerFor(pid, number); });
  }
  return handlers.empty() ? processes : handlers;
}

}  // namespace heddle
