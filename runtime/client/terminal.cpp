#include "runtime/client/terminal.hpp"

#include <csignal>
#include <tuple>
#include <utility>

#include <unistd.h>

#include <fmt/core.h>

#include "actors/model/exit.hpp"
#include "actors/model/text.hpp"
#include "runtime/net/event_loop.hpp"

namespace heddle {
namespace {

// The reader of the output has gone. That is no Error, so nothing that handles those catches it.
struct OutputClosed : std::exception {};

}  // namespace

Terminal::Terminal(std::string program) : program_(std::move(program)) {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
}

void Terminal::print(std::string_view text) {
  if (!writeAll(STDOUT_FILENO, text)) {
    throwWriteFailure();
  }
}

void Terminal::notice(std::string_view text) {
  std::ignore = writeAll(STDERR_FILENO, noticeLine(text));
}

int Terminal::guard(const std::function<int()>& body) {
  std::string problem;
  try {
    return body();
  } catch (const kj::Exception& exception) {
    problem = describe(exception);
  } catch (const std::exception& error) {
    problem = error.what();
  }
  if (closed_) {
    return kSignalStatusBase + SIGPIPE;
  }
  notice(problem);
  return 1;
}

std::string Terminal::noticeLine(std::string_view text) const {
  return fmt::format("{}: {}\n", program_, printable(text));
}

void Terminal::throwWriteFailure() {
  if (errno != EPIPE) {
    throwSystemError("write the output");
  }
  closed_ = true;
  throw OutputClosed();
}

}  // namespace heddle
