#pragma once

#include <optional>

#include "runtime/net/calls.hpp"
#include "runtime/net/sockets.hpp"

namespace heddle {

// Requests and answers with the manager. It connects on first use, and rides through an outage by
// dialling again and repeating what was unanswered, which every request allows.
class Session {
public:
  // What to do if the very first connection fails.
  enum class AtFirst : uint8_t { kFailFast, kWait };

  Session(EventLoop& loop, Dial dial, AtFirst atFirst)
      : loop_(loop), dial_(std::move(dial)), retries_(atFirst == AtFirst::kWait) {}

  // Broken by a refusal, or when the manager has been away for too long.
  kj::Promise<Message> call(const Message& request);

  // The same, but a refusal is an answer.
  kj::Promise<Message> answerTo(const Message& request);

  // Called once for each outage that lasts long enough to be noticed.
  std::function<void()> onOutage = [] {};

private:
  kj::Promise<void> connect();
  kj::Promise<void> use(kj::Own<Connection> connection);
  kj::Promise<std::string> untilSilent();
  kj::Promise<void> retry(kj::Exception&& why);

  EventLoop& loop_;
  Dial dial_;
  bool retries_;             // A failed dial is tried again. Always so once one has succeeded.
  bool connecting_ = false;  // The loop of `connect` runs, whether connected or dialling.
  Calls calls_;
  kj::Own<Connection> connection_;
  Backoff backoff_;
  std::optional<kj::TimePoint> awaySince_;
  bool outageReported_ = false;
  std::chrono::seconds silence_{};  // The sum of the heartbeats' intervals since it last heard.
  Tasks tasks_;
};

}  // namespace heddle
