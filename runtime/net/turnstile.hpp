#pragma once

#include <deque>

#include <sys/eventfd.h>

#include "runtime/net/event_loop.hpp"

namespace heddle {

// Lets a crowd through a few at a time, and serves every ready socket in between. Without it,
// thousands of nodes would begin their handshakes at once, and all time out before any had ended.
class Turnstile {
public:
  explicit Turnstile(EventLoop& loop) : loop_(loop) {
    tasks_.add(loop.whenReadable(bell_, [this] { admitSome(); }));
  }

  // Broken if the wait has used up the time that a handshake would need.
  kj::Promise<void> pass() {
    auto turn = kj::newPromiseAndFulfiller<void>();
    waiting_.emplace_back(loop_.timer().now() + kLongestWait, std::move(turn.fulfiller));
    if (waiting_.size() == 1) {
      ring();
    }
    return std::move(turn.promise);
  }

private:
  static constexpr int kAtATime = 8;
  static constexpr auto kLongestWait = 5 * kj::SECONDS;

  // epoll reports descriptors in the order in which they became ready.
  void ring() const { eventfd_write(bell_, 1); }

  void admitSome() {
    eventfd_t rings = 0;
    eventfd_read(bell_, &rings);
    for (int admitted = 0; admitted < kAtATime && !waiting_.empty(); waiting_.pop_front()) {
      if (auto& [deadline, turn] = waiting_.front(); loop_.timer().now() > deadline) {
        turn->reject(unreachable("too many are connecting at once"));
      } else {
        turn->fulfill();
        ++admitted;
      }
    }
    if (!waiting_.empty()) {
      ring();
    }
  }

  EventLoop& loop_;
  Fd bell_{check(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "create an eventfd")};
  std::deque<std::pair<kj::TimePoint, kj::Own<kj::PromiseFulfiller<void>>>> waiting_;
  Tasks tasks_;
};

}  // namespace heddle
