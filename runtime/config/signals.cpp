#include "runtime/config/signals.hpp"

#include <array>
#include <csignal>
#include <string>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include "actors/model/error.hpp"
#include "actors/policy/time_bounds.hpp"
#include "runtime/config/units.hpp"

namespace heddle {
namespace {

constexpr auto kSignalNames = std::to_array<std::pair<std::string_view, int>>({
    {"HUP", SIGHUP},       {"INT", SIGINT},   {"QUIT", SIGQUIT},   {"ILL", SIGILL},
    {"TRAP", SIGTRAP},     {"ABRT", SIGABRT}, {"BUS", SIGBUS},     {"FPE", SIGFPE},
    {"KILL", SIGKILL},     {"USR1", SIGUSR1}, {"SEGV", SIGSEGV},   {"USR2", SIGUSR2},
    {"PIPE", SIGPIPE},     {"ALRM", SIGALRM}, {"TERM", SIGTERM},   {"CHLD", SIGCHLD},
    {"CONT", SIGCONT},     {"STOP", SIGSTOP}, {"TSTP", SIGTSTP},   {"TTIN", SIGTTIN},
    {"TTOU", SIGTTOU},     {"URG", SIGURG},   {"XCPU", SIGXCPU},   {"XFSZ", SIGXFSZ},
    {"VTALRM", SIGVTALRM}, {"PROF", SIGPROF}, {"WINCH", SIGWINCH}, {"IO", SIGIO},
    {"PWR", SIGPWR},       {"SYS", SIGSYS},
});

}  // namespace

int parseSignal(std::string_view text) {
  const std::string word = absl::AsciiStrToUpper(std::string(text));
  for (const auto& [name, number] : kSignalNames) {
    if (word == name || word == "SIG" + std::string(name)) {
      return number;
    }
  }
  int given = 0;
  if (!absl::SimpleAtoi(word, &given) || given < 1 || given > kHighestSignal) {
    throw Error("'{}' is not a signal; write a name like USR1, or a number from 1 to {}", text,
                kHighestSignal);
  }
  return given;
}

TimeLimitWarning parseWarning(std::string_view text) {
  const size_t at = text.find('@');
  if (at == std::string_view::npos) {
    throw Error("'{}' is not a signal and a time before the limit; write it like USR1@5m", text);
  }
  return {parseSignal(text.substr(0, at)), parseDuration(text.substr(at + 1))};
}

}  // namespace heddle
