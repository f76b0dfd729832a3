#pragma once

#include <unordered_map>

#include "actors/manager/handlers/client/client_handler.hpp"
#include "actors/manager/handlers/master_handler.hpp"
#include "actors/manager/handlers/node_handler.hpp"
#include "actors/manager/handlers/scheduler_handler.hpp"
#include "actors/manager/handlers/worker_handler.hpp"

namespace heddle::manager {

// The resource manager. It hands each message to the handler that serves its sender; starting from
// a snapshot of the store is its only way to start, and so its only way to recover.
class Manager : public Actor {
public:
  Manager(Context& context, Settings settings, const Snapshot& snapshot);

  // These two are for audit.hpp.
  [[nodiscard]] const Cluster& cluster() const { return cluster_; }
  void countRows(RowCounts& counts) const;

private:
  void receive(Address from, Received message) override;
  void beforeSending() override;
  void afterSending() override { journal_.submit(); }
  void transmit(Address to, Message message) override;

  void receiveFromHost(Address from, Received message);
  void receiveFromStore(Received message);
  void receiveFromPeer(Address from, Who who, Received message);
  void onClosed(Address from, Who who, std::string_view why);
  void tick();
  [[nodiscard]] bool isReadOnly() const { return !journal_.writeError().empty(); }

  Journal journal_;
  Cluster cluster_;
  Pacing pacing_{exchange()};
  Lifecycles lifecycles_{cluster_};
  Replies replies_{cluster_.outbox(), cluster_.clock()};

  SchedulerHandler scheduler_{cluster_, lifecycles_, replies_, pacing_};
  ClientHandler clients_{cluster_, lifecycles_, replies_};
  NodeHandler nodes_{cluster_, lifecycles_};
  MasterHandler masters_{cluster_, lifecycles_};
  WorkerHandler workers_{cluster_};

  std::unordered_map<Address, Owned<wire::Identity>> peers_;
  int readOnlyTicks_ = 0;
};

}  // namespace heddle::manager
