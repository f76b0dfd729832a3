#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <vector>

#include <sys/eventfd.h>

#include "runtime/os/files.hpp"

namespace heddle {

// A lock-free queue from any threads to one event loop. It keeps the order of all pushes: an actor
// moves between threads, so a queue ordered only for each producer would shuffle its messages.
template <class T>
class Inbox {
public:
  Inbox() = default;
  Inbox(const Inbox&) = delete;
  Inbox& operator=(const Inbox&) = delete;
  ~Inbox() { takeAll(); }

  void push(T item) {
    Link* previous = newest_.load();
    auto* link = new Link{std::move(item), previous};
    while (!newest_.compare_exchange_weak(previous, link)) {
      link->previous = previous;
    }
    if (previous == nullptr) {
      eventfd_write(wakeup_, 1);
    }
  }

  std::vector<T> takeAll() {
    eventfd_t count = 0;
    eventfd_read(wakeup_, &count);
    std::vector<T> items;
    for (std::unique_ptr<Link> link(newest_.exchange(nullptr)); link; link.reset(link->previous)) {
      items.push_back(std::move(link->item));
    }
    std::ranges::reverse(items);
    return items;
  }

  // Readable when there is something to take.
  [[nodiscard]] int descriptor() const { return wakeup_; }

private:
  struct Link {
    T item;
    Link* previous;
  };

  std::atomic<Link*> newest_ = nullptr;
  Fd wakeup_{check(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "create an eventfd")};
};

}  // namespace heddle
