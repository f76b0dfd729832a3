#pragma once

#include <optional>

#include "actors/core/actor.hpp"
#include "runtime/host/gauges.hpp"

namespace heddle {

// What surrounds a set of actors: real sockets and clocks, or simulated ones. Any of the host's
// threads may call it.
class World {
public:
  virtual ~World() = default;

  [[nodiscard]] virtual uint64_t now() const = 0;
  virtual void transmit(Address to, Message message) = 0;
  virtual void log(Level level, const std::string& actor, const std::string& text) = 0;
  virtual void exit(int status) = 0;
  virtual void crashed(const std::string& actor, const Error& error) = 0;

  // The main actor has taken everything posted from `peer` before the receipt was asked for.
  virtual void caughtUp(Address /*peer*/) {}

  virtual MailboxGauge* gaugeFor(const std::string& /*actor*/) { return nullptr; }

  // A simulation's hooks around each step. To kill the actor, return false; to crash it, throw.
  virtual bool beforeStep(const std::string& /*actor*/, Address /*from*/,
                          const Message& /*message*/) {
    return true;
  }
  virtual void afterStep(const std::string& /*actor*/, const Actor& /*state*/) {}
};

struct Member {
  Address address;
  std::string name;
  ActorFactory create;
};

// The threads that run actors. With none, actors run only when `step` is called, and time passes
// only when `advanceTo` is: the same calls then always give the same run.
class Host {
public:
  explicit Host(size_t threads);
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host();

  [[nodiscard]] size_t runnable() const;
  void step(size_t index);
  [[nodiscard]] std::optional<std::chrono::milliseconds> nextTimer() const;
  void advanceTo(std::chrono::milliseconds sinceStart);

private:
  friend class ActorSet;
  struct System;
  std::unique_ptr<System> system_;
};

// The way in to a set's member at Address::kMain. Any thread may copy and use it, even after the
// set has gone.
class Mailbox {
public:
  struct Handle;
  explicit Mailbox(std::shared_ptr<const Handle> handle) : handle_(std::move(handle)) {}

  void post(Address from, Message message) const;
  void askForReceipt(Address peer) const;

private:
  std::shared_ptr<const Handle> handle_;
};

// Actors that live and die together. They reach each other through mailboxes, and all else
// through the world.
class ActorSet {
public:
  ActorSet(Host& host, const std::shared_ptr<World>& world, const std::vector<Member>& members);
  ActorSet(const ActorSet&) = delete;
  ActorSet& operator=(const ActorSet&) = delete;
  ~ActorSet();

  [[nodiscard]] const Mailbox& mailbox() const;
  void post(Address from, Message message) const { mailbox().post(from, std::move(message)); }

private:
  struct Handles;
  std::unique_ptr<Handles> handles_;
};

}  // namespace heddle
