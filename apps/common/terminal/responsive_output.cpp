#include "apps/common/terminal/responsive_output.hpp"

#include <csignal>

#include <poll.h>
#include <sys/time.h>
#include <unistd.h>

namespace heddle {
namespace {

constexpr std::chrono::microseconds kLongestWrite{50'000};

// Other programs share the descriptor, so it cannot be made non-blocking. An alarm ends the write
// instead. Returns how much was written, or -1 on failure.
ssize_t writeBriefly(int fd, std::string_view bytes) {
  constexpr itimerval kOn{{0, kLongestWrite.count()}, {0, kLongestWrite.count()}};
  constexpr itimerval kOff{};
  setitimer(ITIMER_REAL, &kOn, nullptr);
  const ssize_t count = write(fd, bytes.data(), bytes.size());
  const bool waited = count < 0 && (errno == EINTR || errno == EAGAIN);
  setitimer(ITIMER_REAL, &kOff, nullptr);
  return waited ? 0 : count;
}

}  // namespace

ResponsiveOutput::ResponsiveOutput(InteractiveTerminal& terminal, EventLoop& loop)
    : terminal_(terminal), loop_(loop) {
  struct sigaction interrupt{};
  interrupt.sa_handler = [](int) {};
  sigaction(SIGALRM, &interrupt, nullptr);
  sigaddset(&interrupt.sa_mask, SIGALRM);
  sigprocmask(SIG_UNBLOCK, &interrupt.sa_mask, nullptr);
  terminal_.setWriter(this);
}

bool ResponsiveOutput::write(int fd, std::string_view bytes) {
  flush();
  return send(fd, bytes);
}

void ResponsiveOutput::writeNotice(std::string_view bytes) {
  deferred_ += bytes;
  if (isReady(STDERR_FILENO, POLLOUT)) {
    deferred_.erase(0, std::max<ssize_t>(0, writeBriefly(STDERR_FILENO, deferred_)));
  }
}

void ResponsiveOutput::flush() {
  while (!deferred_.empty()) {
    std::ignore = send(STDERR_FILENO, std::exchange(deferred_, {}));
  }
}

bool ResponsiveOutput::send(int fd, std::string_view bytes) {
  using Clock = std::chrono::steady_clock;
  for (bool stalled = false; !bytes.empty(); stalled = true) {
    if (stalled || Clock::now() > loopRanAt_ + kLongestWrite) {
      loop_.wait(loop_.after(std::chrono::milliseconds(0)));
      auto giveUp = stopped_.addBranch()
                        .then([this] { return loop_.after(std::chrono::milliseconds(200)); })
                        .then([this, fd] { abandoned_.insert(fd); });
      if (!abandoned_.contains(fd)) {
        loop_.wait(loop_.whenReady(fd, POLLOUT).exclusiveJoin(std::move(giveUp)));
      }
      loopRanAt_ = Clock::now();
    }
    const ssize_t count = abandoned_.contains(fd) ? std::ssize(bytes) : writeBriefly(fd, bytes);
    if (count < 0) {
      return false;
    }
    bytes.remove_prefix(count);
  }
  return true;
}

}  // namespace heddle
