#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "actors/core/heartbeat.hpp"
#include "actors/manager/state/cluster.hpp"

namespace heddle::manager {

// How often nodes must be heard from, and how long their silence is borne. All is in ticks.
//
// The manager only proposes an interval. Each heartbeat says when the next is due, and a node is
// held to its own word, so a proposal that is late or not understood makes nobody suspect.
class NodeSilence {
public:
  explicit NodeSilence(const Cluster& cluster) : cluster_(cluster) {}

  [[nodiscard]] int64_t proposedInterval() const {
    const int64_t most = cluster_.settings().crowds.heartbeatsPerTick;
    const int64_t wanted = (std::ssize(cluster_.nodes().all()) + most - 1) / most;
    return std::clamp<int64_t>(std::min(wanted, timeout() / kBeatsPerTimeout), 1,
                               kLongestHeartbeatInterval);
  }

  [[nodiscard]] int64_t timeout() const { return cluster_.config().getTimeouts().getNodeSeconds(); }

  // The first tick at which a node that stays silent is suspect, and at which it is lost.
  [[nodiscard]] int64_t suspectAt(const Node& node) const {
    const int64_t borne = (2 * node.heartbeatInterval) + kSlack;
    return node.heardAt + 1 + (node.heartbeatInterval > 1 ? borne : std::min(borne, timeout()));
  }
  [[nodiscard]] int64_t lostAt(const Node& node) const {
    return std::clamp(crowdEndsAt_, node.heardAt + 1 + timeout(),
                      node.heardAt + 1 + (kMostTimeouts * timeout()));
  }

  // While suspect nodes return in a crowd, the others may only be waiting for their turn.
  void onReturn() { ++returns_; }
  void tick(int64_t now) {
    if (std::exchange(returns_, 0) >= cluster_.settings().crowds.returnsPerTick) {
      crowdEndsAt_ = now + kLongestLull;
    }
  }

private:
  static constexpr int64_t kBeatsPerTimeout = 4;
  static constexpr int64_t kSlack = 3;
  static constexpr int64_t kLongestLull = 5;
  static constexpr int64_t kMostTimeouts = 10;  // Or nodes that come and go would hide a dead one.

  const Cluster& cluster_;
  int64_t returns_ = 0;  // Since the last tick.
  int64_t crowdEndsAt_ = 0;
};

}  // namespace heddle::manager
