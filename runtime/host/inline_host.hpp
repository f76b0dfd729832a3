#pragma once

#include "actors/core/actor.hpp"
#include "runtime/net/connection.hpp"

namespace heddle::hadoop {

// Runs one actor on the event loop's own thread, and keeps it connected to the manager. The loop
// may therefore call the actor directly, if it lets it settle afterwards.
class ManagerLink final : public Context {
public:
  explicit ManagerLink(EventLoop& loop) : loop_(loop) {}
  ~ManagerLink() noexcept override = default;

  void start(Actor& actor, Dial dial);
  // Dials no more.
  void exit(int /*status*/) override { over_ = true; }

  [[nodiscard]] uint64_t now() const override { return wallClockMs(); }
  void transmit(Address to, Message message) override;
  void tickAfter(std::chrono::milliseconds delay) override;
  Address spawn(std::string name, Owned<wire::Identity> who, ActorFactory create) override;
  void log(Level level, const std::string& text) override;

private:
  kj::Promise<void> use(kj::Own<Connection> connection);
  void deliver(Address from, const Message& message);

  EventLoop& loop_;
  Actor* actor_ = nullptr;
  bool over_ = false;
  Address address_ = Address::kFirstConnection;
  kj::Own<Connection> connection_;
  Tasks tasks_;
};

}  // namespace heddle::hadoop
