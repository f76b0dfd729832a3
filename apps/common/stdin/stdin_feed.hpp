#pragma once

#include "apps/common/stdin/caller_stdin.hpp"
#include "runtime/client/connection/wire_client.hpp"

namespace heddle {

// Offers the caller's stdin to each run of one task or master, from its start, in the background.
// If a run cannot have all of it, that run sees no end of its input, and the application is killed.
class StdinFeed {
public:
  StdinFeed(WireClient& client, const AppId& app, CallerStdin& input)
      : client_(client), app_(app), input_(input) {}

  // Takes the report of the latest run, whether it is under way or has ended.
  void update(const Report& run);

  // Why the input could not be given, if it could not.
  [[nodiscard]] const std::string& problem() const { return problem_; }

private:
  struct Progress {
    uint64_t delivered = 0;      // Bytes that the node has been given.
    uint64_t read = 0;           // Of those, what the container has read.
    bool deliveredLast = false;  // The node has the end of the input.
    bool demanded = false;       // The container is waiting to read.
    Backoff backoff{};
  };

  kj::Promise<void> proceed();
  kj::Promise<void> offer(const CallerStdin::Part& part, bool awaitDemand);

  WireClient& client_;
  AppId app_;
  CallerStdin& input_;
  Report run_;
  Progress progress_;
  std::string problem_;
  kj::Promise<void> feeding_ = nullptr;
  Tasks killing_;
};

}  // namespace heddle
