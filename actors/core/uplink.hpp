#pragma once

#include "actors/core/exchange.hpp"
#include "actors/core/heartbeat.hpp"

namespace heddle {

// A node's, master's or worker's connection to the manager, with the heartbeat that proves it
// alive.
class Uplink {
public:
  explicit Uplink(Exchange& exchange) : exchange_(exchange) {}

  // Notes when the connection opens and closes. True if the message came from the manager.
  bool hear(Address from, Received message) {
    if (message.isOpened() && message.getOpened().getRole() == wire::Role::MANAGER) {
      hangUp();
      manager_ = from;
    }
    if (from != manager_ || from == Address::kNobody) {
      return false;
    }
    pace_.hear(message);
    silentTicks_ = 1 - pace_.interval();  // No answer is due before the next heartbeat.
    if (message.isClosed()) {
      manager_ = Address::kNobody;
    }
    return true;
  }

  // Sends a heartbeat if one is due. `hasSpoken` is since the last tick.
  void tick(bool hasSpoken = false) {
    if (++silentTicks_ > kPatienceTicks) {
      hangUp();  // The runtime dials again.
    }
    if (const Message heartbeat = pace_.tick(hasSpoken, silentTicks_ > 1)) {
      send(heartbeat);
    }
  }

  // Dropped while there is no connection.
  template <class Content>
  void send(Content&& content) {
    exchange_.send(manager_, std::forward<Content>(content));
  }

  void hangUp() { exchange_.hangUp(std::exchange(manager_, Address::kNobody)); }
  [[nodiscard]] Address address() const { return manager_; }
  [[nodiscard]] bool connected() const { return manager_ != Address::kNobody; }

private:
  static constexpr int kPatienceTicks = 10;

  Exchange& exchange_;
  Address manager_ = Address::kNobody;
  int silentTicks_ = 0;
  HeartbeatPace pace_;
};

}  // namespace heddle
