#pragma once

#include <deque>

#include "runtime/auth/gate.hpp"
#include "runtime/host/supervisor.hpp"

namespace heddle {

// The threads that shake hands with a manager's remote peers, and then carry their messages.
class NetworkThreads {
public:
  // A count of zero follows the machine's cores.
  NetworkThreads(TaskLoop& owner, size_t count);

  // As Arrival::greet, on the next thread.
  kj::Promise<void> greet(const std::shared_ptr<Arrival>& arrival);
  [[nodiscard]] std::vector<TaskLoop::Port> ports() const;

private:
  struct Greeter;

  TaskLoop& owner_;
  std::deque<LoopThread> threads_;
  std::vector<Remote<Greeter>> greeters_;
  size_t greetings_ = 0;
};

// An admitted connection, on its way to the loop that will serve it.
struct Handover {
  // What is done through `control` before `open` waits for that.
  Handover(const TaskLoop::Port& to, const Gate::Entrant& entrant);

  OpenConnection open;  // Sends the welcome first.
  ConnectionControl control;
};

}  // namespace heddle
