#include "runtime/host/inline_host.hpp"

#include <algorithm>

#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "runtime/net/frame.hpp"
#include "runtime/net/sockets.hpp"
#include "runtime/os/logging.hpp"

namespace heddle {

kj::Promise<std::string> InlineHost::whenCrashed() {
  auto crash = kj::newPromiseAndFulfiller<std::string>();
  crash_ = std::move(crash.fulfiller);
  return std::move(crash.promise);
}

template <class Step>
void InlineHost::guard(const Step& step) {
  if (crash_.get() == nullptr) {
    step();
  } else if (crash_->isWaiting()) {
    try {
      step();
    } catch (const std::exception& error) {
      crash_->fulfill(error.what());
    }
  }
}

void InlineHost::deliver(Address from, const Message& message) {
  guard([&] { actor_->deliver(from, *message); });
  settleSoon();
}

void InlineHost::settleSoon() {
  if (!std::exchange(settleQueued_, true)) {
    tasks_.add(kj::evalLater([this] {
      settleQueued_ = false;
      guard([this] { actor_->settle(); });
    }));
  }
}

void InlineHost::attach(kj::Own<Connection> connection, wire::Role peer) {
  tasks_.add(serve(std::move(connection), peer));
}

void InlineHost::keepAttached(Dial dial, wire::Role peer) {
  tasks_.add(keepDialling(
      loop_, "the " + nameOf(peer),
      [this, dial = std::move(dial)] { return exited_ ? kj::NEVER_DONE : dial(); },
      [this, peer](kj::Own<Connection> connection) {
        return exited_ ? kj::READY_NOW : serve(std::move(connection), peer);
      }));
}

kj::Promise<void> InlineHost::serve(kj::Own<Connection> connection, wire::Role peer) {
  if (peer == wire::Role::MANAGER || peer == wire::Role::KEEPER) {
    connection->allowBursts();  // Launches go to these.
  }
  const Address address = takeNext(nextAddress_);
  connections_[address] = connection.get();
  deliver(address, openedBy(*identity(peer)));
  auto served =
      connection
          ->serve([this, address, peer](const Message& message) {
            deliver(address, message);
            return peer == wire::Role::MANAGER ? whenOthersCaughtUp(address) : kj::READY_NOW;
          })
          .then([this, address](const std::string& why) {
            connections_.erase(address);
            deliver(address, closedBecause(why));
          });
  return served.attach(std::move(connection));
}

// Launches are passed on, so they are read no faster than they can be written.
kj::Promise<void> InlineHost::whenOthersCaughtUp(Address sender) {
  for (const auto& [address, connection] : connections_) {
    if (address != sender && connection->isBehind()) {
      return connection->whenCaughtUp();
    }
  }
  return kj::READY_NOW;
}

void InlineHost::transmit(Address to, Message message) {
  if (to == Address::kProcesses) {
    std::ranges::for_each(unbatch(message), std::cref(onLocalMessage));
  } else if (const auto peer = connections_.find(to); peer == connections_.end()) {
    return;
  } else if (message->isHangUp()) {
    peer->second->close("hung up");
  } else {
    peer->second->send(message);
  }
}

void InlineHost::tickAfter(std::chrono::milliseconds delay) {
  tickWhen(loop_.after(delay));
}

void InlineHost::tickWhen(kj::Promise<void> due) {
  static const Message kTickMessage = Message::build([](Draft out) { out.setTick(); });
  tasks_.add(due.then([this] { deliver(Address::kNobody, kTickMessage); }));
}

Address InlineHost::spawn(std::string name, Owned<wire::Identity> /*who*/,
                          ActorFactory /*create*/) {
  throw Error("an actor on the event loop cannot start {}", name);
}

void InlineHost::log(Level level, const std::string& text) {
  heddle::log(level, name_, text);
}

void InlineHost::exit(int status) {
  exited_ = true;
  onExit(status);
}

}  // namespace heddle
