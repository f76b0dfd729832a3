#include "apps/common/terminal/interactive_terminal.hpp"

#include <algorithm>
#include <csignal>
#include <utility>

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fmt/format.h>

#include "actors/model/exit.hpp"
#include "actors/model/text.hpp"
#include "runtime/net/event_loop.hpp"

namespace heddle {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

// Whoever reads a pipe may be writing to the same terminal.
bool isPipe(int fd) {
  struct stat status{};
  return fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode);
}

size_t columnsOf(std::string_view text) {
  return fmt::detail::compute_width(fmt::string_view(text));
}

}  // namespace

Terminal::Terminal(std::string program)
    : program_(std::move(program)),
      outIsTerminal_(isatty(STDOUT_FILENO) == 1),
      errJoinsOut_(leadToSameFile(STDOUT_FILENO, STDERR_FILENO)),
      showsProgress_(isatty(STDERR_FILENO) == 1 && !isPipe(STDOUT_FILENO)),
      out_(STDOUT_FILENO),
      err_(STDERR_FILENO) {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
}

void Terminal::write(wire::Stream stream, std::string_view bytes) {
  const bool toOut = stream == wire::Stream::OUT;
  if (bytes.empty()) {
    return;
  }
  clearProgress();
  if (!toOut || outIsTerminal_) {
    midLine_ = bytes.back() != '\n';
  }
  fileOf(stream).willAdd(bytes.size());
  if (const int fd = toOut ? STDOUT_FILENO : STDERR_FILENO;
      writer_ != nullptr ? writer_->write(fd, bytes) : writeAll(fd, bytes)) {
    return;
  }
  if (errno != EPIPE) {
    throwSystemError("write the output");
  }
  closed_ = true;
  throw OutputClosed();
}

void Terminal::notice(std::string_view text) {
  clearProgress();
  tell(fmt::format("{}{}: {}\n", std::exchange(midLine_, false) ? "\n" : "", program_,
                   printable(text)));
}

void Terminal::tell(std::string_view bytes) {
  fileOf(wire::Stream::ERR).willAdd(bytes.size());
  if (writer_ != nullptr) {
    writer_->tell(bytes);
  } else {
    std::ignore = writeAll(STDERR_FILENO, bytes);
  }
}

void Terminal::showProgress(double fraction, std::string_view caption) {
  if (!showsProgress_ || midLine_ || !isReady(STDERR_FILENO, POLLOUT)) {
    return;
  }
  constexpr int kBarColumns = 24;
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  const int filled = static_cast<int>(std::clamp(fraction, 0.0, 1.0) * kBarColumns);
  const std::string line =
      fmt::format("[{:<{}}] {}", std::string(filled, '#'), kBarColumns, caption);
  progressShown_ = true;
  tell(std::string(kEraseLine) + line.substr(0, size.ws_col > 0 ? size.ws_col - 1 : line.size()));
}

void Terminal::clearProgress() {
  if (std::exchange(progressShown_, false)) {
    tell(kEraseLine);
  }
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

std::string table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths;
  std::vector<bool> filled;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    filled.resize(widths.size());
    for (size_t column = 0; column < row.size(); ++column) {
      filled[column] =
          filled[column] || rows.size() == 1 || (&row != &rows.front() && !row[column].empty());
      widths[column] = std::max(widths[column], columnsOf(printable(row[column])));
    }
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      text +=
          filled[column] ? fmt::format("{:<{}}", printable(row[column]), widths[column] + 2) : "";
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace heddle
