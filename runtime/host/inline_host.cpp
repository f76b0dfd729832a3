#include "runtime/hadoop/gateway/manager_link.hpp"

#include "actors/model/error.hpp"
#include "runtime/net/sockets.hpp"
#include "runtime/os/logging.hpp"

namespace heddle::hadoop {

void ManagerLink::start(Actor& actor, Dial dial) {
  actor_ = &actor;
  tasks_.add(keepDialling(
      loop_, "the manager",
      [this, dial = std::move(dial)] { return over_ ? kj::NEVER_DONE : dial(); },
      [this](kj::Own<Connection> connection) { return use(std::move(connection)); }));
}

kj::Promise<void> ManagerLink::use(kj::Own<Connection> connection) {
  connection_ = std::move(connection);
  takeNext(address_);
  deliver(address_, openedBy(*identity(wire::Role::MANAGER)));
  return connection_
      ->serve([this](const Message& message) -> kj::Promise<void> {
        deliver(address_, message);
        return kj::READY_NOW;
      })
      .then([this](const std::string& why) {
        deliver(address_, closedBecause(why));
        connection_ = nullptr;
      });
}

void ManagerLink::deliver(Address from, const Message& message) {
  actor_->deliver(from, *message);
  actor_->settle();
}

void ManagerLink::transmit(Address to, Message message) {
  if (to == address_ && connection_.get() != nullptr) {
    message->isHangUp() ? connection_->close("hung up") : connection_->send(message);
  }
}

void ManagerLink::tickAfter(std::chrono::milliseconds delay) {
  tasks_.add(loop_.after(delay).then(
      [this] { deliver(Address::kNobody, Message::build([](Draft out) { out.setTick(); })); }));
}

Address ManagerLink::spawn(std::string name, Owned<wire::Identity> /*who*/,
                           ActorFactory /*create*/) {
  throw Error("an actor on the event loop cannot start {}", name);
}

void ManagerLink::log(Level level, const std::string& text) {
  heddle::log(level, "gateway", text);
}

}  // namespace heddle::hadoop
