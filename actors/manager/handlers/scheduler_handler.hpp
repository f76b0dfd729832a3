#pragma once

#include "actors/manager/handlers/client/replies.hpp"
#include "actors/manager/lifecycle/lifecycles.hpp"
#include "actors/manager/pacing.hpp"

namespace heddle::manager {

// Acts on the scheduler's decisions, and passes its answers on to those who asked.
class SchedulerHandler {
public:
  SchedulerHandler(Cluster& cluster, Lifecycles& lifecycles, Replies& replies, Pacing& pacing)
      : cluster_(cluster), lifecycles_(lifecycles), replies_(replies), pacing_(pacing) {}

  void receive(Received message);

private:
  void onPlaced(wire::Container::Reader container);
  void onPreemptionWarning(Received message);
  void onDisplaced(wire::Stop::Reader order);
  void onHeadroom(wire::AppHeadroom::Reader news);
  void onTooManyAsks(const AppId& id);

  const Node removedNode_{};  // Stands for one that was removed as work was placed on it.
  Cluster& cluster_;
  Lifecycles& lifecycles_;
  Replies& replies_;
  Pacing& pacing_;
};

}  // namespace heddle::manager
