#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "actors/manager/outbox.hpp"

namespace heddle::manager {

// Tells nodes which ends are stored, so that they can forget those containers. Past a certain rate
// a node hears it with its next launch, or at the next tick, which saves a third of its traffic.
class EndAcknowledgements {
public:
  explicit EndAcknowledgements(Outbox& outbox) : outbox_(outbox) {}

  void add(Address agent, const ContainerId& id) {
    unsent_[agent].push_back(id);
    if (std::max(++endsThisTick_, endsLastTick_) <= kPromptEndsPerTick) {
      sendTo(agent);
    }
  }

  void sendTo(Address agent) {
    if (const auto entry = unsent_.extract(agent)) {
      send(agent, entry.mapped());
    }
  }

  void tick() {
    endsLastTick_ = std::exchange(endsThisTick_, 0);
    for (const auto& [agent, ids] : std::exchange(unsent_, {})) {
      send(agent, ids);
    }
  }

  [[nodiscard]] size_t nodesWaiting() const { return unsent_.size(); }

private:
  static constexpr size_t kPromptEndsPerTick = 2000;

  void send(Address agent, const std::vector<ContainerId>& ids) {
    for (const ContainerId& id : ids) {
      outbox_.send(agent, [&](Draft out) { id.write(out.initForget()); });
    }
  }

  Outbox& outbox_;
  absl::flat_hash_map<Address, std::vector<ContainerId>> unsent_;
  size_t endsThisTick_ = 0;
  size_t endsLastTick_ = 0;
};

}  // namespace heddle::manager
