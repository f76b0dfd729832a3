#pragma once

#include "runtime/net/trusted_wall_clock.hpp"
#include "runtime/node/launch/shepherds.hpp"
#include "runtime/os/process.hpp"

namespace heddle {

// Runs the keeper's rounds of housekeeping, and reports each verdict as `healthProblem`.
class HealthMonitor {
public:
  HealthMonitor(EventLoop& loop, const NodeFolder& folder, Shepherds& shepherds,
                Shepherds::OnNews onNews)
      : loop_(loop), folder_(folder), shepherds_(shepherds), onNews_(std::move(onNews)) {}

  // Begins a round at once.
  void configure(const Owned<wire::NodeSettings>& settings);
  // After a fault: another round begins as soon as it can, and only that may find the node well.
  void checkAgain();
  void stop();
  // Their age counts from now, whatever the clock said as they were written.
  void dateLogs(wire::Container::Reader ended);

private:
  kj::Promise<void> makeRounds();
  kj::Promise<void> makeRound();
  kj::Promise<void> pause();
  void report(const std::string& healthProblem) const;

  EventLoop& loop_;
  const NodeFolder& folder_;
  Shepherds& shepherds_;
  Shepherds::OnNews onNews_;
  Owned<wire::NodeSettings> settings_;
  TrustedWallClock clock_;
  kj::TimePoint startedAt_ = loop_.timer().now();
  kj::TimePoint nextExpiry_ = kj::origin<kj::TimePoint>();
  std::optional<Process> worker_;
  bool faultSinceRoundBegan_ = false;
  kj::Own<kj::PromiseFulfiller<void>> endPause_;
  kj::Promise<void> rounds_ = nullptr;
};

}  // namespace heddle
