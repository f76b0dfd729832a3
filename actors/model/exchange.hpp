#pragma once

#include <concepts>
#include <functional>
#include <map>
#include <vector>

#include "actors/model/message.hpp"

namespace heddle {

// An actor's traffic with its peers: gathers what it sends into batches, and numbers the batches on
// each connection, so that a repeat is dropped and a loss is noticed.
class Exchange {
public:
  enum class Order : uint8_t { kNext, kRepeat, kGap };
  using Transmit = std::function<void(Address, Message)>;

  void send(Address to, const Message& message);

  template <std::invocable<Draft> Fill>
  void send(Address to, const Fill& fill) {
    if (Parcel* parcel = parcelFor(to)) {
      auto message = parcel->arena.getOrphanage().newOrphan<wire::Message>();
      fill(message.get());
      parcel->messages.push_back(std::move(message));
    }
  }

  // Ends the connection after what has been sent. Nothing more is heard from it but `closed`.
  void hangUp(Address peer);

  void open(Address peer) { connections_.emplace(peer, Connection{}); }
  void close(Address peer) { connections_.erase(peer); }
  [[nodiscard]] bool hungUp(Address peer) const;
  Order accept(Address from, uint64_t sequence);

  void flush(const Transmit& transmit);

private:
  struct Connection {
    uint64_t sent = 0;
    uint64_t received = 0;
    bool hungUp = false;
  };

  // One batch in the making. Messages are built in it, and so are copied only once.
  struct Parcel {
    ~Parcel() noexcept = default;

    capnp::MallocMessageBuilder arena{128};
    std::vector<capnp::Orphan<wire::Message>> messages;
  };

  // Null if nothing should be sent there.
  Parcel* parcelFor(Address to);
  Message pack(Address to, Parcel& parcel);

  std::map<Address, Connection> connections_;
  std::map<Address, std::vector<std::unique_ptr<Parcel>>> outgoing_;
  std::vector<Address> hangUps_;
};

}  // namespace heddle
