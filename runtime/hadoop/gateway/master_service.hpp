#pragma once

#include "runtime/hadoop/gateway/local_node.hpp"
#include "runtime/hadoop/rpc/server.hpp"
#include "runtime/net/trusted_wall_clock.hpp"

namespace heddle::hadoop {

// YARN's master protocol, for the masters that run on this machine's nodes. Each has a
// PolledMaster, for which this only translates.
class Masters {
public:
  Masters(EventLoop& loop, LocalNodes& nodes);
  ~Masters();

  // For one connection.
  std::unique_ptr<Service> open();

private:
  class Handler;
  struct HostedMaster;

  Answer registerMaster(const PassHolder& who, const std::string& request);
  Answer allocate(const PassHolder& who, const std::string& request);
  Answer finish(const PassHolder& who, const std::string& request);

  [[nodiscard]] HostedMaster& hostedFor(const PassHolder& who) const;
  kj::Promise<void> keepClearingUp();

  EventLoop& loop_;
  LocalNodes& nodes_;
  std::map<ContainerId, std::unique_ptr<HostedMaster>> hosted_;
  TrustedWallClock clock_;
  Tasks tasks_;
};

}  // namespace heddle::hadoop
