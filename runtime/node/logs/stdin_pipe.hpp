#pragma once

#include <functional>

#include "actors/node/container/driver.hpp"
#include "runtime/os/files.hpp"

namespace heddle {

// Where the shepherd of a container takes offers for its stdin.
Path stdinSocket(const Path& folder, wire::Container::Reader container);

// A container's stdin, and the socket on which input is offered. The agent passes each offer on
// over a connection of its own, so restarting the agent loses nothing.
class StdinPipe final : public node::StdinChannel {
public:
  explicit StdinPipe(Path socket);
  StdinPipe(const StdinPipe&) = delete;
  StdinPipe& operator=(const StdinPipe&) = delete;
  ~StdinPipe() noexcept override;

  [[nodiscard]] int outlet() const { return outlet_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] int listener() const { return listener_; }

  // For when the listener is readable. If `take` returns true, the next answer goes to this offer.
  void receiveOffer(const std::function<bool(wire::OfferStdin::Reader)>& take);

  size_t write(std::string_view bytes) override;
  void close() override { inlet_ = nullptr; }
  [[nodiscard]] uint64_t unreadBytes() const override;
  [[nodiscard]] bool isAwaited() const override;
  void answerOffer(const Message& progress) override;

private:
  Path socket_;
  Fd listener_;
  Fd outlet_;  // Kept open, to measure what is left in the pipe.
  Fd inlet_;
  std::string name_;
  Fd offerer_;  // The connection of the offer that has yet to be answered.
};

}  // namespace heddle
