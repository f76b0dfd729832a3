#pragma once

#include "actors/core/exchange.hpp"

namespace heddle::manager {

// Keeps the scheduler, which is much the faster, no more than a window ahead of launches and
// commits. Work that the manager cannot start yet then waits as a number in an ask, and not in
// mailboxes, where it would hold up heartbeats and commits.
class Pacing {
public:
  explicit Pacing(Exchange& exchange) : exchange_(exchange) { update(0, 0); }

  void onPlaced() { ++placed_; }

  // Nothing is placed while it is paused. The next update allows it again.
  void setPaused(bool paused) {
    if (paused && !paused_) {
      allow(0);
    }
    paused_ = paused;
  }

  void update(uint64_t unlaunchedGrants, uint64_t unstoredChanges) {
    const uint64_t possible =
        placed_ + std::min({kLead, kMostUnlaunched - std::min(unlaunchedGrants, kMostUnlaunched),
                            kMostUnstored - std::min(unstoredChanges, kMostUnstored)});
    if (!paused_ && possible >= allowed_ + kStep) {
      allow(possible);
    }
  }

  // So that a master which sits on its grants slows the others, and does not stop them.
  void tick() {
    if (!paused_ && allowed_ < placed_ + kStep) {
      allow(placed_ + kLeastPerTick);
    }
  }

private:
  static constexpr uint64_t kMostUnlaunched = 16'384;
  static constexpr uint64_t kMostUnstored = 8192;
  static constexpr uint64_t kLeastPerTick = 2048;
  // At a time. The messages about so many stay in the processor's cache from one actor to the next.
  static constexpr uint64_t kLead = 1024;
  static constexpr uint64_t kStep = 256;

  void allow(uint64_t total) {
    allowed_ = total;
    exchange_.send(Address::kScheduler, [&](Draft out) { out.setAllowPlacements(total); });
  }

  Exchange& exchange_;
  uint64_t placed_ = 0;
  uint64_t allowed_ = 0;
  bool paused_ = false;
};

}  // namespace heddle::manager
