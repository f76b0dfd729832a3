#pragma once

#include "runtime/host/peer_connections.hpp"

namespace heddle {

// Makes a connection on the loop that will serve it. It is called once.
using OpenConnection = std::function<kj::Own<Connection>(EventLoop&)>;

// What a manager's supervisor needs besides.
struct SupervisorExtras {
  std::shared_ptr<MailboxGauges> gauges = std::make_shared<MailboxGauges>();
  // Other loops that serve connections. They must end before the supervisor does.
  std::vector<TaskLoop::Port> networkThreads{};
  // While this says no, nothing is sent to any peer. Each loop asks it, on its own thread.
  std::function<bool()> mayTransmit = [] { return true; };
};

// Runs a process's actors in the real world: joins them to its connections, and when one crashes,
// closes those and starts them all afresh, just as if the process had been restarted.
class Supervisor {
public:
  enum class OnCrash : uint8_t { kRestart, kExit };
  using MakeActors = std::function<std::vector<Member>()>;

  // `makeActors` is called for each start. What it throws ends the process.
  Supervisor(EventLoop& loop, size_t threads, OnCrash onCrash, MakeActors makeActors,
             SupervisorExtras extras = {});

  // Connects a peer to the main actor. Kept when the connection is over.
  kj::Promise<void> attach(kj::Own<Connection> connection, const Owned<wire::Identity>& peer);

  // Likewise, for a socket from another thread, in the background.
  void adopt(Fd socket, const Owned<wire::Identity>& peer);
  // Likewise, on one of its loops: its own is the first, and the network threads follow.
  kj::Promise<void> attachOn(size_t loop, OpenConnection open, const Owned<wire::Identity>& peer);
  [[nodiscard]] const TaskLoop::Port& portOf(size_t loop) const { return loops_.at(loop).port(); }
  // The network threads' loops in turn.
  size_t nextNetworkLoop() { return 1 + (turns_++ % (loops_.size() - 1)); }

  // Dials, attaches, and dials again whenever the connection ends.
  kj::Promise<void> keepAttached(Dial dial, wire::Role peer);

  // To the main actor, from Address::kProcesses. It is dropped during a restart.
  void post(Message message);

  // As after a crash.
  void restart(const std::string& why);

  // Is given what actors send to Address::kProcesses. Their later messages to peers wait for it,
  // and so follow any task that it pushes to those peers' loops.
  std::function<void(const Message&)> onLocalMessage = [](const Message&) {};

  // Kept when an actor asks to exit. Call once.
  kj::Promise<int> exitStatus();

private:
  class RealWorld;

  void start();
  void restartLater(const std::string& actor, const std::string& what);
  // It says which loop has the connection, and is higher than every earlier one.
  Address newAddressOn(size_t loop);

  EventLoop& loop_;
  OnCrash onCrash_;
  MakeActors makeActors_;
  std::shared_ptr<MailboxGauges> gauges_;
  Host host_;
  TaskLoop ownLoop_{loop_};
  std::shared_ptr<PeerConnections> ownPeers_;
  PeerConnections::All loops_;
  size_t turns_ = 0;
  std::optional<ActorSet> actors_;
  uint64_t generation_ = 0;
  std::chrono::milliseconds backoff_{0};
  kj::TimePoint startedAt_ = kj::origin<kj::TimePoint>();
  uint64_t connections_ = static_cast<uint64_t>(Address::kFirstConnection);
  kj::PromiseFulfillerPair<int> exit_ = kj::newPromiseAndFulfiller<int>();
  kj::ForkedPromise<void> restarted_ = nullptr;
  Tasks tasks_;
};

}  // namespace heddle
