#pragma once

#include <functional>
#include <utility>

#include "runtime/host/inline_host.hpp"

namespace heddle::bench {

// For a load generator's actors, which share the manager's cores and so must cost little.
class PhasedHost final : public InlineHost {
public:
  // A peer in this process, which stands in for a keeper.
  static constexpr Address kNeighbour = Address::kFirstChild;

  // Ticks keep to `phase`. Left to drift, those of actors that share a thread would bunch together.
  explicit PhasedHost(EventLoop& loop, kj::Duration phase = 0 * kj::SECONDS)
      : InlineHost(loop, "actor"), timer_(loop.timer()), phase_(phase) {}
  ~PhasedHost() noexcept override = default;

  // Is given what the actor sends to kNeighbour or to Address::kProcesses, without a copy.
  std::function<void(Received)> toNeighbour;

private:
  void transmit(Address to, Message message) override {
    if (to != kNeighbour && to != Address::kProcesses) {
      InlineHost::transmit(to, std::move(message));
      return;
    }
    for (const Received order : message->getBatch().getMessages()) {
      toNeighbour(order);
    }
  }

  void tickAfter(std::chrono::milliseconds delay) override {
    const kj::Duration period = delay.count() * kj::MILLISECONDS;
    const kj::Duration passed = (timer_.now() - kj::origin<kj::TimePoint>() + phase_) % period;
    tickWhen(timer_.afterDelay(period - passed));
  }

  kj::Timer& timer_;
  kj::Duration phase_;
};

}  // namespace heddle::bench
