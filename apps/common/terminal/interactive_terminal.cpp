#include "apps/common/terminal/interactive_terminal.hpp"

#include <algorithm>
#include <utility>

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fmt/format.h>

#include "runtime/net/event_loop.hpp"

namespace heddle {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

bool isPipe(int fd) {
  struct stat status{};
  return fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode);
}

}  // namespace

InteractiveTerminal::InteractiveTerminal(std::string program)
    : Terminal(std::move(program)),
      outIsTerminal_(isatty(STDOUT_FILENO) == 1),
      errJoinsOut_(leadToSameFile(STDOUT_FILENO, STDERR_FILENO)),
      // Whoever reads a pipe may be writing to the same terminal, across the progress line.
      showsProgress_(isatty(STDERR_FILENO) == 1 && !isPipe(STDOUT_FILENO)),
      out_(STDOUT_FILENO),
      err_(STDERR_FILENO) {}

void InteractiveTerminal::write(wire::Stream stream, std::string_view bytes) {
  const bool toOut = stream == wire::Stream::OUT;
  if (bytes.empty()) {
    return;
  }
  clearProgress();
  if (!toOut || outIsTerminal_) {
    midLine_ = bytes.back() != '\n';
  }
  fileOf(stream).willAdd(bytes.size());
  const int fd = toOut ? STDOUT_FILENO : STDERR_FILENO;
  if (!(writer_ != nullptr ? writer_->write(fd, bytes) : writeAll(fd, bytes))) {
    throwWriteFailure();
  }
}

void InteractiveTerminal::notice(std::string_view text) {
  clearProgress();
  writeNotice((std::exchange(midLine_, false) ? "\n" : "") + noticeLine(text));
}

void InteractiveTerminal::writeNotice(std::string_view bytes) {
  fileOf(wire::Stream::ERR).willAdd(bytes.size());
  if (writer_ != nullptr) {
    writer_->writeNotice(bytes);
  } else {
    std::ignore = writeAll(STDERR_FILENO, bytes);
  }
}

void InteractiveTerminal::showProgress(double fraction, std::string_view caption) {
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
  writeNotice(std::string(kEraseLine) +
              line.substr(0, size.ws_col > 0 ? size.ws_col - 1 : line.size()));
}

void InteractiveTerminal::clearProgress() {
  if (std::exchange(progressShown_, false)) {
    writeNotice(kEraseLine);
  }
}

}  // namespace heddle
