#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "actors/core/exchange.hpp"

namespace heddle {

class Actor;
class Context;

using ActorFactory = std::function<std::unique_ptr<Actor>(Context&)>;

enum class Level : uint8_t { kDebug, kInfo, kWarning, kError };

// Actors measure silence by counting ticks, never by subtracting times. So neither a clock that
// jumps nor a process that was frozen makes a peer seem silent.
constexpr std::chrono::seconds kTick{1};

// All that an actor knows of the world.
class Context {
public:
  virtual ~Context() = default;

  // Milliseconds since 1970, for records only.
  [[nodiscard]] virtual uint64_t now() const = 0;

  virtual void transmit(Address to, Message message) = 0;

  // Delivers one `tick`.
  virtual void tickAfter(std::chrono::milliseconds delay) = 0;

  // Starts a child and connects it as `who`. If it throws, that connection closes and nothing else.
  virtual Address spawn(std::string name, Owned<wire::Identity> who, ActorFactory create) = 0;

  virtual void log(Level level, const std::string& text) = 0;

  // Ends this process.
  virtual void exit(int status) = 0;
};

// A state machine: messages go in, and messages come out in batches. An exception that leaves it
// restarts every actor of its process.
class Actor {
public:
  explicit Actor(Context& context) : context_(context) {}
  Actor(const Actor&) = delete;
  Actor& operator=(const Actor&) = delete;
  virtual ~Actor() = default;

  void deliver(Address from, Received message);

  // The host calls this when it has delivered all that was waiting, so batches grow with the load.
  void settle();

protected:
  virtual void receive(Address from, Received message) = 0;

  // A look ahead at messages that are about to be received, which must change nothing.
  virtual void prepare(wire::Batch::Reader /*batch*/) {}

  // For work that is better done once for many messages.
  virtual void beforeSending() {}
  virtual void afterSending() {}

  virtual void transmit(Address to, Message message) { context_.transmit(to, std::move(message)); }

  template <class Content>
  void send(Address to, Content&& content) {
    exchange_.send(to, std::forward<Content>(content));
  }

  // Passes a received message on unchanged.
  void forward(Address to, Received message) { exchange_.send(to, Message(message)); }

  [[nodiscard]] Context& context() const { return context_; }
  Exchange& exchange() { return exchange_; }

private:
  void deliverBatch(Address from, wire::Batch::Reader batch);

  Context& context_;
  Exchange exchange_;
};

}  // namespace heddle
