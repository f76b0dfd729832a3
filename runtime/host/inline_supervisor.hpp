#pragma once

#include <optional>

#include "runtime/host/inline_host.hpp"

namespace heddle {

// Keeps one actor running inline. When it crashes, this closes its connections and starts it
// afresh, just as if the process had been restarted.
class InlineSupervisor {
public:
  // `start` gives each new host its actor and its peers. What it throws ends the process.
  InlineSupervisor(EventLoop& loop, std::string name, std::function<void(InlineHost&)> start)
      : loop_(loop), name_(std::move(name)), start_(std::move(start)) {}

  // Call once. The promise is never kept.
  kj::Promise<void> run();

  // From Address::kProcesses. It is dropped during a restart.
  void post(const Message& message);

private:
  EventLoop& loop_;
  std::string name_;
  std::function<void(InlineHost&)> start_;
  std::optional<InlineHost> host_;
};

}  // namespace heddle
