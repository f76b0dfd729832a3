#pragma once

#include <set>
#include <unordered_map>

#include "runtime/host/host.hpp"
#include "runtime/host/task_loop.hpp"
#include "runtime/net/connection.hpp"

namespace heddle {

// The connections that one event loop keeps for a process's main actor. What they bring goes
// straight to its mailbox, and no faster than it is taken from there.
class PeerConnections {
public:
  using All = std::vector<Remote<PeerConnections>>;

  // `mayTransmit` is asked on this loop's thread, before each message.
  PeerConnections(TaskLoop& tasks, std::function<bool()> mayTransmit)
      : tasks_(tasks), mayTransmit_(std::move(mayTransmit)) {}

  // Those of every loop, with this among them.
  void meet(All all) { all_ = std::move(all); }

  // Kept when the connection is over.
  kj::Promise<void> serve(kj::Own<Connection> connection, Address address,
                          const Owned<wire::Identity>& who, Mailbox mailbox);
  void transmit(Address to, const Message& message);
  // The actor has taken all that this peer sent.
  void resume(Address peer);
  // Without a word to the actor, which has gone.
  void closeAll();

  EventLoop& loop() { return tasks_.loop(); }

private:
  struct Peer {
    Connection* connection;
    Mailbox mailbox;
    size_t unconfirmedBytes = 0;
    bool sendsLaunches = false;
    kj::Own<kj::PromiseFulfiller<void>> resume{};
  };

  kj::Promise<void> deliver(Address from, Message message);
  kj::Promise<void> whenNoneIsBehindAnywhere();
  kj::Promise<void> whenNoneIsBehind();

  TaskLoop& tasks_;
  std::function<bool()> mayTransmit_;
  All all_;
  std::unordered_map<Address, Peer> peers_;
  std::set<Address> behind_;  // Some may have caught up.
};

}  // namespace heddle
