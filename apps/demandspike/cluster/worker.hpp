#pragma once

#include "apps/demandspike/plan/plan.hpp"

namespace demandspike {

// A worker's exit status when it has given up on its master.
inline constexpr int kOrphanedStatus = 3;

// A worker's connection to its master. Its calls throw Error once the master is known to be gone.
class MasterChannel {
public:
  virtual ~MasterChannel() noexcept(false) = default;

  virtual void send(std::string_view piece) = 0;
  virtual std::optional<std::string> receive(std::chrono::milliseconds wait) = 0;

  // Waits until the master has all that was sent.
  virtual void finish() = 0;
};

std::unique_ptr<MasterChannel> channelThroughCluster();

// Sends the share that the master assigns. Returns the exit status.
int runWorker(const Plan& plan, MasterChannel& channel);

}  // namespace demandspike
