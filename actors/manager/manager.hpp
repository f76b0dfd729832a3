#pragma once

#include "actors/manager/handlers/client/client_handler.hpp"
#include "actors/manager/handlers/master_handler.hpp"
#include "actors/manager/pacing.hpp"

namespace heddle::manager {

// The resource manager. It hands each message to the handler that serves its sender; starting from
// a snapshot of the store is its only way to start, and so its only way to recover.
class Manager : public Actor {
public:
  Manager(Context& context, Settings settings, const Snapshot& snapshot);

  [[nodiscard]] size_t containers() const { return containers_.size(); }

private:
  void receive(Address from, Received message) override;
  void beforeSending() override;
  void afterSending() override { cluster_.journal.submit(); }
  void transmit(Address to, Message message) override;

  void receiveFromPeer(Address from, wire::Identity::Reader who, Received message);
  void reviewAdmins(wire::Config::Reader former);
  void tick();
  void followClock();

  Cluster cluster_;
  Pacing pacing_{exchange()};
  Containers containers_;
  Applications applications_;
  Credentials credentials_{cluster_};
  NodeHandler nodes_;
  MasterHandler masters_;
  ClientHandler clients_;
  std::unordered_map<Address, Owned<wire::Identity>> peers_;
  int readOnlyTicks_ = 0;
  uint64_t ticks_ = 0;
};

}  // namespace heddle::manager
