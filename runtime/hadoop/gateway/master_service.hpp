#pragma once

#include "runtime/hadoop/gateway/local_node.hpp"
#include "runtime/hadoop/rpc/server.hpp"
#include "runtime/net/trusted_wall_clock.hpp"

namespace heddle::hadoop {

// YARN's master protocol, for the masters that run on this machine's nodes.
class Masters {
public:
  Masters(EventLoop& loop, LocalNodes& nodes);

  // For one connection.
  std::unique_ptr<Service> open();

private:
  class Handler;
  struct Seat;

  Answer registerMaster(const PassHolder& who, const std::string& request);
  Answer allocate(const PassHolder& who, const std::string& request);
  Answer finish(const PassHolder& who, const std::string& request);

  [[nodiscard]] std::shared_ptr<Seat> seatOf(const PassHolder& who) const;
  kj::Promise<void> keepTidy();

  EventLoop& loop_;
  LocalNodes& nodes_;
  std::map<ContainerId, std::shared_ptr<Seat>> seats_;
  TrustedWallClock clock_;
  Tasks tasks_;
};

}  // namespace heddle::hadoop
