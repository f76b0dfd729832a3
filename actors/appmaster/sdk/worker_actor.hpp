#pragma once

#include "actors/appmaster/sdk/channel.hpp"
#include "actors/core/actor.hpp"
#include "actors/core/uplink.hpp"

namespace heddle {

// A worker's end of the channel to its master. The worker's own code is its other peer, which sends
// `note` and `drain`, and is sent the master's notes.
class WorkerActor : public Actor {
public:
  WorkerActor(Context& context, ContainerId id);

private:
  void receive(Address from, Received message) override;
  void receiveFromManager(Received message);
  void receiveFromOwnCode(Received message);
  void beforeSending() override;

  Uplink manager_;
  Address code_ = Address::kNobody;
  Channel channel_;
  bool draining_ = false;
};

}  // namespace heddle
