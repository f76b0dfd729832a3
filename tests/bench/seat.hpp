#pragma once

#include "actors/core/actor.hpp"
#include "runtime/net/sockets.hpp"
#include "runtime/os/logging.hpp"

namespace heddle::bench {

// Runs one actor on the event loop's own thread, connected to the manager. A load generator shares
// the manager's cores, so it spends nothing on mailboxes.
class Seat final : public Context {
public:
  static constexpr Address kNeighbour = Address::kFirstConnection;

  // Ticks keep to `phase`. Left to drift, those of actors that share a thread would bunch together.
  Seat(EventLoop& loop, const ActorFactory& create, Dial dial, kj::Duration phase = 0 * kj::SECONDS)
      : loop_(loop), phase_(phase) {
    actor_ = create(*this);
    tasks_.add(keepDialling(loop, "the manager", std::move(dial),
                            [this](kj::Own<Connection> line) { return serve(std::move(line)); }));
  }
  ~Seat() noexcept override = default;

  void deliver(Address from, const Message& message) {
    actor_->deliver(from, *message);
    if (!std::exchange(settling_, true)) {
      tasks_.add(kj::evalLater([this] {
        settling_ = false;
        actor_->settle();
      }));
    }
  }

  std::function<void(Received)> toNeighbour;
  std::function<void(int)> onExit;

private:
  kj::Promise<void> serve(kj::Own<Connection> line) {
    line_ = std::move(line);
    deliver(manager_ = takeNext(next_), openedBy(*identity(wire::Role::MANAGER)));
    return line_
        ->serve([this](const Message& message) {
          deliver(manager_, message);
          return kj::READY_NOW;
        })
        .then([this](const std::string& why) {
          deliver(std::exchange(manager_, Address::kNobody), closedBecause(why));
        });
  }

  void transmit(Address to, Message message) override {
    if (to == manager_) {
      message->isHangUp() ? line_->close("hung up") : line_->send(message);
    } else if (to == kNeighbour || to == Address::kProcesses) {
      for (const Received order : message->getBatch().getMessages()) {
        toNeighbour(order);
      }
    }
  }

  void tickAfter(std::chrono::milliseconds delay) override {
    static const Message kTickMessage = Message::build([](Draft out) { out.setTick(); });
    const kj::Duration period = delay.count() * kj::MILLISECONDS;
    const kj::Duration passed =
        (loop_.timer().now() - kj::origin<kj::TimePoint>() + phase_) % period;
    tasks_.add(loop_.timer().afterDelay(period - passed).then([this] {
      deliver(Address::kNobody, kTickMessage);
    }));
  }

  [[nodiscard]] uint64_t now() const override { return wallClockMs(); }
  void log(Level level, const std::string& text) override { heddle::log(level, "actor", text); }
  void exit(int status) override { onExit(status); }
  Address spawn(std::string /*name*/, Owned<wire::Identity> /*who*/,
                ActorFactory /*create*/) override {
    throw Error("a seated actor can have no children");
  }

  EventLoop& loop_;
  kj::Duration phase_;
  std::unique_ptr<Actor> actor_;
  kj::Own<Connection> line_;
  Address manager_ = Address::kNobody;
  Address next_{static_cast<uint64_t>(kNeighbour) + 1};
  bool settling_ = false;
  Tasks tasks_;
};

}  // namespace heddle::bench
