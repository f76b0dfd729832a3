#pragma once

#include <set>

#include "apps/common/terminal/interactive_terminal.hpp"
#include "runtime/net/event_loop.hpp"

namespace heddle {

// While this lives, the event loop goes on running when a reader keeps the terminal's output
// waiting, so signals are still heard. `InteractiveTerminal::write` must then not be called from a
// callback.
class ResponsiveOutput final : private InteractiveTerminal::Writer {
public:
  ResponsiveOutput(InteractiveTerminal& terminal, EventLoop& loop);
  ResponsiveOutput(const ResponsiveOutput&) = delete;
  ResponsiveOutput& operator=(const ResponsiveOutput&) = delete;
  ~ResponsiveOutput() { terminal_.setWriter(nullptr); }

  // From now on, a reader that keeps the output waiting gets no more of it.
  void stopWaiting() { stop_.fulfiller->fulfill(); }

  // Waits until the notices that were put off are written.
  void flush();

private:
  bool write(int fd, std::string_view bytes) override;
  void writeNotice(std::string_view bytes) override;
  bool send(int fd, std::string_view bytes);

  InteractiveTerminal& terminal_;
  EventLoop& loop_;
  kj::PromiseFulfillerPair<void> stop_ = kj::newPromiseAndFulfiller<void>();
  kj::ForkedPromise<void> stopped_ = stop_.promise.fork();
  std::chrono::steady_clock::time_point loopRanAt_ = std::chrono::steady_clock::now();
  std::set<int> abandoned_;
  std::string deferred_;
};

}  // namespace heddle
