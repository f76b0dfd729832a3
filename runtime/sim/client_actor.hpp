#pragma once

#include "actors/core/actor.hpp"
#include "actors/core/uplink.hpp"

namespace heddle::sim {

// A simulated user. Like the real client, it repeats unanswered requests on each new connection.
// Requests come from, and answers go to, Address::kProcesses.
class ClientActor final : public Actor {
public:
  explicit ClientActor(Context& context) : Actor(context), manager_(exchange()) {
    context.tickAfter(kTick);
  }

private:
  void receive(Address from, Received message) override {
    if (message.isTick()) {
      context().tickAfter(kTick);
      manager_.tick();
    } else if (from == Address::kProcesses) {
      manager_.send(unanswered_[message.getCall()] = Message(message));
    } else if (!manager_.hear(from, message)) {
      return;
    } else if (message.isOpened()) {
      for (const auto& [call, request] : unanswered_) {
        manager_.send(request);
      }
    } else if (unanswered_.erase(message.getCall()) > 0) {
      forward(Address::kProcesses, message);
    }
  }

  Uplink manager_;
  std::map<uint32_t, Message> unanswered_;
};

}  // namespace heddle::sim
