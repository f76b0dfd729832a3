#pragma once

#include <chrono>

#include "actors/model/message.hpp"
#include "runtime/os/files.hpp"

namespace heddle {

// Where the shepherd of a container takes offers for its stdin.
Path stdinSocket(const Path& folder, wire::Container::Reader container);

// Carries a client's input to a container, and tells the client how much of it has been read. The
// agent passes each offer on over a connection of its own, so nothing depends on that agent.
class StdinPipe {
public:
  using Clock = std::chrono::steady_clock;

  StdinPipe(const Path& folder, wire::Container::Reader container, wire::StdinSource source);
  StdinPipe(const StdinPipe&) = delete;
  StdinPipe& operator=(const StdinPipe&) = delete;
  ~StdinPipe();

  [[nodiscard]] int outlet() const { return outlet_; }
  [[nodiscard]] const std::string& name() const { return name_; }

  // `advance` has work when the listener is readable, or else at this time.
  [[nodiscard]] int listener() const { return listener_; }
  [[nodiscard]] Clock::time_point due() const { return due_; }
  void advance();

  [[nodiscard]] uint64_t bytesRead() const;
  // The container waits for input that will never come.
  [[nodiscard]] bool starved() const { return starved_; }

private:
  void acceptOffer();
  void fill();
  void answerIfDue();
  void checkForSender();
  [[nodiscard]] bool isAwaited() const;

  Path path_;
  wire::Container::Reader container_;
  wire::StdinSource source_;
  Fd listener_;
  Fd outlet_;  // Kept open, to measure what is left in the pipe.
  Fd inlet_;
  std::string name_;
  std::string unwritten_;
  uint64_t written_ = 0;
  bool hasLast_ = false;
  bool starved_ = false;

  Fd asker_;  // Of the offer that has yet to be answered.
  bool awaitsDemand_ = false;
  Clock::time_point offeredAt_ = Clock::now();
  Clock::time_point senderGoneAt_;
  Clock::time_point due_;
};

}  // namespace heddle
