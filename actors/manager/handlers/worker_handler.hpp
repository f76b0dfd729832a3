#pragma once

#include "actors/manager/state/cluster.hpp"

namespace heddle::manager {

// Passes workers' posts on to their masters, and remembers where to send the masters' own.
class WorkerHandler {
public:
  explicit WorkerHandler(Cluster& cluster) : cluster_(cluster) {}

  void receive(Address from, Who who, Received message);
  void onClosed(Address from, Who who);

private:
  Cluster& cluster_;
};

}  // namespace heddle::manager
