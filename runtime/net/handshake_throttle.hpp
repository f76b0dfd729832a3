#pragma once

#include <deque>

#include <sys/eventfd.h>

#include "runtime/net/event_loop.hpp"

namespace heddle {

// Lets handshakes begin a few at a time, and serves every ready socket in between. Without it,
// thousands of nodes would begin their handshakes at once, and all time out before any had ended.
class HandshakeThrottle {
public:
  explicit HandshakeThrottle(EventLoop& loop) : loop_(loop) {
    tasks_.add(loop.whenReadable(wakeup_, [this] { admitSome(); }));
  }

  // Broken if the wait has used up the time that a handshake would need.
  kj::Promise<void> pass() {
    auto turn = kj::newPromiseAndFulfiller<void>();
    waiting_.emplace_back(loop_.timer().now() + kLongestWait, std::move(turn.fulfiller));
    if (waiting_.size() == 1) {
      wakeLoop();
    }
    return std::move(turn.promise);
  }

private:
  static constexpr int kAtATime = 8;
  static constexpr auto kLongestWait = 5 * kj::SECONDS;

  // epoll reports descriptors in the order in which they became ready.
  void wakeLoop() const { eventfd_write(wakeup_, 1); }

  void admitSome() {
    eventfd_t count = 0;
    eventfd_read(wakeup_, &count);
    for (int admitted = 0; admitted < kAtATime && !waiting_.empty(); waiting_.pop_front()) {
      if (auto& [deadline, turn] = waiting_.front(); loop_.timer().now() > deadline) {
        turn->reject(unreachable("too many are connecting at once"));
      } else {
        turn->fulfill();
        ++admitted;
      }
    }
    if (!waiting_.empty()) {
      wakeLoop();
    }
  }

  EventLoop& loop_;
  Fd wakeup_{check(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "create an eventfd")};
  std::deque<std::pair<kj::TimePoint, kj::Own<kj::PromiseFulfiller<void>>>> waiting_;
  Tasks tasks_;
};

}  // namespace heddle
