#include "runtime/host/peer_connections.hpp"

namespace heddle {
namespace {

// A peer may have this much in the main actor's mailbox. Past it, it is not read from.
constexpr size_t kWindowBytes = 256 * limits::kKib;
constexpr size_t kEnvelopeBytes = 256;

bool carriesLaunch(Received message) {
  if (message.isBatch()) {
    for (const auto inner : message.getBatch().getMessages()) {
      if (carriesLaunch(inner)) {
        return true;
      }
    }
  }
  return message.isLaunch() || (message.isForMaster() && message.getForMaster().isLaunch());
}

}  // namespace

kj::Promise<void> PeerConnections::serve(kj::Own<Connection> connection, Address address,
                                         const Owned<wire::Identity>& who, Mailbox mailbox) {
  if (const auto role = who->getRole();
      role == wire::Role::MANAGER || role == wire::Role::NODE || role == wire::Role::KEEPER) {
    connection->allowBursts();  // Launches go to these.
  }
  mailbox.post(address, openedBy(*who));
  peers_.emplace(address, Peer{connection.get(), std::move(mailbox)});
  auto served =
      connection
          ->serve([this, address](Message message) { return deliver(address, std::move(message)); })
          .then([this, address, &closing = *connection](const std::string& why) {
            if (const auto peer = peers_.extract(address)) {
              peer.mapped().mailbox.post(address, closedBecause(why));
            }
            return closing.linger();
          });
  return served.attach(kj::defer([this, address] {
                         peers_.erase(address);
                         behind_.erase(address);
                       }),
                       std::move(connection));
}

kj::Promise<void> PeerConnections::deliver(Address from, Message message) {
  const auto found = peers_.find(from);
  if (found == peers_.end()) {
    return kj::NEVER_DONE;
  }
  Peer& peer = found->second;
  peer.unconfirmedBytes += message.bytes().size() + kEnvelopeBytes;
  peer.sendsLaunches = peer.sendsLaunches || carriesLaunch(*message);
  peer.mailbox.post(from, std::move(message));
  if (peer.unconfirmedBytes < kWindowBytes) {
    return kj::READY_NOW;
  }
  auto receipt = kj::newPromiseAndFulfiller<void>();
  peer.resume = std::move(receipt.fulfiller);
  peer.mailbox.askForReceipt(from);
  // Launches are passed on, so they are read no faster than they can be written.
  return peer.sendsLaunches ? receipt.promise.then([this] { return whenNoneIsBehindAnywhere(); })
                            : std::move(receipt.promise);
}

void PeerConnections::resume(Address peer) {
  if (const auto found = peers_.find(peer); found != peers_.end()) {
    found->second.unconfirmedBytes = 0;
    found->second.resume->fulfill();
  }
}

kj::Promise<void> PeerConnections::whenNoneIsBehindAnywhere() {
  auto each = kj::heapArrayBuilder<kj::Promise<void>>(all_.size());
  for (const auto& others : all_) {
    each.add(others.run(tasks_, [](PeerConnections& own) { return own.whenNoneIsBehind(); }));
  }
  return kj::joinPromises(each.finish());
}

kj::Promise<void> PeerConnections::whenNoneIsBehind() {
  std::erase_if(behind_, [this](Address address) {
    const auto peer = peers_.find(address);
    return peer == peers_.end() || !peer->second.connection->isBehind();
  });
  if (behind_.empty()) {
    return kj::READY_NOW;
  }
  return peers_.at(*behind_.begin()).connection->whenCaughtUp().then([this] {
    return whenNoneIsBehind();
  });
}

void PeerConnections::transmit(Address to, const Message& message) {
  const auto peer = peers_.find(to);
  if (peer == peers_.end()) {
    return;
  }
  Connection& connection = *peer->second.connection;
  if (message->isHangUp()) {
    connection.close("hung up");
  } else if (!mayTransmit_()) {
    connection.close("the manager's term is over");
  } else {
    connection.send(message);
    if (connection.isBehind()) {
      behind_.insert(to);
    }
  }
}

void PeerConnections::closeAll() {
  for (const auto& [address, peer] : std::exchange(peers_, {})) {
    peer.connection->close("restarting");
  }
}

}  // namespace heddle
