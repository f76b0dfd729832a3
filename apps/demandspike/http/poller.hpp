#pragma once

#include <array>
#include <span>

#include <poll.h>
#include <sys/epoll.h>

#include "apps/demandspike/basics.hpp"

namespace demandspike {

// Level-triggered epoll, with a sleep that is finer than its milliseconds.
class Poller {
public:
  // False, with errno set, on failure. Closing a socket removes it.
  [[nodiscard]] bool watch(int operation, int socket, bool forWriting, void* owner) {
    epoll_event event{EPOLLIN | (forWriting ? EPOLLOUT : 0U), {owner}};
    return epoll_ctl(epoll_, operation, socket, &event) == 0;
  }

  // Never waits.
  std::span<const epoll_event> ready() {
    const int count = epoll_wait(epoll_, events_.data(), static_cast<int>(events_.size()), 0);
    return {events_.data(), static_cast<size_t>(std::max(count, 0))};
  }

  // Until a socket is ready or a signal comes, or for `longest`.
  void sleep(Time longest) {
    pollfd any{epoll_, POLLIN, 0};
    const timespec limit{secondOf(longest), (longest % 1s).count()};
    ppoll(&any, 1, &limit, nullptr);
  }

private:
  Fd epoll_{heddle::check(epoll_create1(EPOLL_CLOEXEC), "create an epoll instance")};
  std::array<epoll_event, 256> events_{};
};

}  // namespace demandspike
