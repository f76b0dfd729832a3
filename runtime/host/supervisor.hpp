#pragma once

#include <map>

#include "runtime/host/host.hpp"
#include "runtime/host/inbox.hpp"
#include "runtime/net/connection.hpp"

namespace heddle {

// Runs a process's actors in the real world: joins them to its connections, and when one crashes,
// closes those and starts them all afresh, just as if the process had been restarted.
class Supervisor {
public:
  enum class OnCrash : uint8_t { kRestart, kExit };
  using MakeActors = std::function<std::vector<Member>()>;

  // `makeActors` is called for each start. What it throws ends the process.
  Supervisor(EventLoop& loop, size_t threads, OnCrash onCrash, MakeActors makeActors,
             std::shared_ptr<MailboxGauges> gauges = std::make_shared<MailboxGauges>());

  // Connects a peer to the main actor. Kept when the connection is over.
  kj::Promise<void> attach(kj::Own<Connection> connection, const Owned<wire::Identity>& peer);

  // Dials, attaches, and dials again whenever the connection ends.
  kj::Promise<void> keepAttached(Dial dial, wire::Role peer);

  // To the main actor, from Address::kProcesses. It is dropped during a restart.
  void post(Message message);

  // As after a crash.
  void restart(const std::string& why);

  // Is given what actors send to Address::kProcesses.
  std::function<void(const Message&)> onLocalMessage = [](const Message&) {};

  // While this says no, all that the actors send is dropped.
  std::function<bool()> mayTransmit = [] { return true; };

  // Kept when an actor asks to exit. Call once.
  kj::Promise<int> exitStatus() { return std::move(exit_.promise); }

private:
  class RealWorld;
  using LoopTask = std::function<void(Supervisor&)>;

  struct Peer {
    Connection* connection;
    size_t unconfirmedBytes = 0;
    bool sendsLaunches = false;
    kj::Own<kj::PromiseFulfiller<void>> resume{};
  };

  void start();
  void restartLater(const std::string& actor, const std::string& what);
  kj::Promise<void> deliver(Address from, Message message);
  void transmit(Address to, const Message& message);
  void resume(Address peer);

  EventLoop& loop_;
  OnCrash onCrash_;
  MakeActors makeActors_;
  std::shared_ptr<MailboxGauges> gauges_;
  std::shared_ptr<Inbox<LoopTask>> loopTasks_ = std::make_shared<Inbox<LoopTask>>();
  Host host_;
  std::optional<ActorSet> actors_;
  uint64_t generation_ = 0;
  std::chrono::milliseconds backoff_{0};
  kj::TimePoint startedAt_ = kj::origin<kj::TimePoint>();
  std::map<Address, Peer> peers_;
  Address nextAddress_ = Address::kFirstConnection;
  kj::PromiseFulfillerPair<int> exit_ = kj::newPromiseAndFulfiller<int>();
  kj::ForkedPromise<void> restarted_ = nullptr;
  Tasks tasks_;
};

}  // namespace heddle
