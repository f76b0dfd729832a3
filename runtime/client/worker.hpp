#pragma once

#include <chrono>
#include <deque>
#include <optional>
#include <string>
#include <thread>

#include "actors/model/message.hpp"
#include "runtime/os/files.hpp"

namespace heddle {

// A container's line to its application's master. Messages arrive once and in order; while the
// manager or the master is away they wait. Use it from one thread.
class Worker {
public:
  Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();  // As `finish`, but it waits for two seconds at most.

  void send(std::string_view message);
  void reportProgress(float fraction);
  void reportError(const std::string& text);

  // The master's next message, or nothing if none comes in time.
  std::optional<std::string> receive(std::chrono::milliseconds wait);

  // Waits until the master has all that was sent. Call it before exiting.
  void finish();

private:
  void post(const Owned<wire::Note>& note);

  Fd socket_;  // To the thread that runs the worker's actor.
  std::deque<std::string> received_;
  int status_ = 1;
  std::thread thread_;
};

}  // namespace heddle
