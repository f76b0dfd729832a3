#pragma once

#include <concepts>
#include <functional>
#include <map>
#include <unordered_map>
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
    if (isReachable(to)) {
      append(to, Message::build(fill));
    }
  }

  // In its turn, but outside any batch, so that sending it to many peers makes no copies. It has no
  // number, so the receiver must notice its loss by other means.
  void sendUnbatched(Address to, const Message& message);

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

  struct PendingBatch {
    std::vector<Message> messages;
    size_t bytes = 0;
    bool unbatched = false;
  };

  [[nodiscard]] bool isReachable(Address to) const { return to != Address::kNobody && !hungUp(to); }
  void append(Address to, Message message);
  Message pack(Address to, const PendingBatch& pending);

  std::unordered_map<Address, Connection> connections_;
  std::map<Address, std::vector<PendingBatch>> outgoing_;
  std::vector<Address> hangUps_;
};

}  // namespace heddle
