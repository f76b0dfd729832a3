#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace heddle {

// A container's connection to its application's master. Messages arrive once and in order; while
// the manager or the master is away they wait. Use it from one thread. Its calls throw Error once
// the worker has been cut off for good.
class Worker {
public:
  // Throws Error outside a container that a master launched.
  Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();  // As `finish`, but it waits for two seconds at most.

  // To the master's `onMessage`.
  void send(std::string_view message);
  // These two set the fields of the master's Container, and call its `onStatus`.
  void reportProgress(float fraction);
  void reportError(const std::string& text);

  // The master's next message, or nothing if none comes in time.
  std::optional<std::string> receive(std::chrono::milliseconds wait);

  // Waits until the master has all that was sent. Call it before exiting.
  void finish();

private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace heddle
