#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "actors/core/actor.hpp"
#include "runtime/net/connection.hpp"

namespace heddle {

// Runs one actor on the event loop's own thread, with no mailbox: for a process that forks, or
// that calls its actor directly. The actor can have no children.
class InlineHost : public Context {
public:
  // `name` is the actor's in the log.
  InlineHost(EventLoop& loop, std::string name) : loop_(loop), name_(std::move(name)) {}
  ~InlineHost() noexcept override = default;

  // Makes the actor, from this context and `arguments`. Call it once, before all that follows.
  template <class SomeActor, class... Arguments>
  SomeActor& start(Arguments&&... arguments) {
    actor_ = std::make_unique<SomeActor>(*this, std::forward<Arguments>(arguments)...);
    return static_cast<SomeActor&>(*actor_);
  }

  void deliver(Address from, const Message& message);
  // Has the actor send what it has, after the events that are ready. `deliver` does this itself.
  void settleSoon();

  // Connects a peer, until either side ends the connection.
  void attach(kj::Own<Connection> connection, wire::Role peer);
  // Dials, attaches, and dials again whenever the connection ends, until the actor exits.
  void keepAttached(Dial dial, wire::Role peer);

  // Kept, with the cause, when the actor first throws. It then gets no more messages. Unless this
  // has been called, what it throws goes to whoever delivered the message.
  kj::Promise<std::string> whenCrashed();

  // Is given each message that the actor sends to Address::kProcesses.
  std::function<void(const Message&)> onLocalMessage = [](const Message&) {};
  std::function<void(int status)> onExit = [](int) {};

  [[nodiscard]] uint64_t now() const override { return wallClockMs(); }
  void transmit(Address to, Message message) override;
  void tickAfter(std::chrono::milliseconds delay) override;
  Address spawn(std::string name, Owned<wire::Identity> who, ActorFactory create) override;
  void log(Level level, const std::string& text) override;
  void exit(int status) override;

protected:
  void tickWhen(kj::Promise<void> due);

private:
  kj::Promise<void> serve(kj::Own<Connection> connection, wire::Role peer);
  kj::Promise<void> whenOthersCaughtUp(Address sender);
  template <class Step>
  void guard(const Step& step);

  EventLoop& loop_;
  std::string name_;
  std::unique_ptr<Actor> actor_;
  std::map<Address, Connection*> connections_;  // Each belongs to the task that serves it.
  Address nextAddress_ = Address::kFirstConnection;
  bool settleQueued_ = false;
  bool exited_ = false;
  kj::Own<kj::PromiseFulfiller<std::string>> crash_;
  Tasks tasks_;
};

}  // namespace heddle
