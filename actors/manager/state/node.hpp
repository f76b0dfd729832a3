#pragma once

#include <map>

#include <absl/container/btree_set.h>

#include "actors/core/transitions.hpp"
#include "actors/model/ids.hpp"
#include "actors/model/message.hpp"
#include "actors/model/resources.hpp"

namespace heddle::manager {

using wire::NodeState;

enum class NodeEvent : uint8_t { kRegistered, kWentQuiet, kExpired, kRetired };

constexpr auto kNodeTransitions = std::to_array<Transition<NodeState, NodeEvent>>({
    {NodeState::RUNNING, NodeEvent::kWentQuiet, NodeState::SUSPECT},
    {NodeState::SUSPECT, NodeEvent::kRegistered, NodeState::RUNNING},
    {NodeState::SUSPECT, NodeEvent::kExpired, NodeState::LOST},
    {NodeState::SUSPECT, NodeEvent::kRetired, NodeState::STOPPED},
    {NodeState::LOST, NodeEvent::kRegistered, NodeState::RUNNING},
    {NodeState::LOST, NodeEvent::kRetired, NodeState::STOPPED},
    {NodeState::STOPPED, NodeEvent::kRegistered, NodeState::RUNNING},
});

struct Node {
  Owned<wire::NodeSpec> spec;
  NodeState state = NodeState::STOPPED;
  Address agent = Address::kNobody;  // Set while it is running.
  uint16_t keeperVersion = 0;
  int64_t silentTicks = 0;
  Resources used;
  absl::btree_set<ContainerId> containers;

  // What keeps new work off a node that is alive.
  Owned<wire::Drain> drain;
  int64_t ticksToDeadline = 0;
  std::string healthProblem;
  uint32_t failedLaunches = 0;  // In a row.
  std::string lastFailure;
  int64_t quarantineTicks = 0;

  NodeState announced = NodeState::STOPPED;
  std::map<ContainerId, std::string> stuck;

  // Whatever it ran has been given up, and must die before it may register again.
  [[nodiscard]] bool gone() const {
    return state == NodeState::LOST || state == NodeState::STOPPED;
  }

  // `state`, or for a node that is alive, whatever keeps work off it.
  [[nodiscard]] NodeState standing() const;
  [[nodiscard]] bool isDraining() const {
    return drain && !gone() && standing() != NodeState::DRAINED;
  }
  [[nodiscard]] std::string note() const;
  void setDrain(Owned<wire::Drain> wanted, uint64_t now);
  void write(wire::NodeReport::Builder out) const;
};

}  // namespace heddle::manager
