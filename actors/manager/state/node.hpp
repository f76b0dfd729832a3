#pragma once

#include <map>
#include <memory>
#include <string>

#include <absl/container/btree_set.h>

#include "actors/core/transitions.hpp"
#include "actors/model/features.hpp"
#include "actors/model/gpus.hpp"
#include "actors/model/ids.hpp"
#include "actors/model/message.hpp"
#include "actors/model/resources.hpp"

namespace heddle::manager {

using wire::NodeState;

enum class NodeEvent : uint8_t { kRegistered, kWentQuiet, kExpired, kRetired };

inline constexpr auto kNodeTransitions = std::to_array<Transition<NodeState, NodeEvent>>({
    {NodeState::RUNNING, NodeEvent::kWentQuiet, NodeState::SUSPECT},
    {NodeState::SUSPECT, NodeEvent::kRegistered, NodeState::RUNNING},
    {NodeState::SUSPECT, NodeEvent::kExpired, NodeState::LOST},
    {NodeState::SUSPECT, NodeEvent::kRetired, NodeState::STOPPED},
    {NodeState::LOST, NodeEvent::kRegistered, NodeState::RUNNING},
    {NodeState::LOST, NodeEvent::kRetired, NodeState::STOPPED},
    {NodeState::STOPPED, NodeEvent::kRegistered, NodeState::RUNNING},
});

// The part of a node that outlasts a restart, though one that was running then is suspect.
struct StoredNode {
  Owned<wire::NodeSpec> spec;                  // Without its abilities.
  std::shared_ptr<const Abilities> abilities;  // Never null. Nodes that are alike share them.
  Features features = 0;                       // Those that it has.
  NodeState state = NodeState::STOPPED;
  Owned<wire::Drain> drain;
  // When it fell out of touch or was stopped, and why. Both are empty while it is running.
  uint64_t since = 0;
  std::string cause;

  [[nodiscard]] std::string_view name() const { return view(spec->getName()); }

  // Whatever it ran has been given up, and must die before it may register again.
  [[nodiscard]] bool gone() const {
    return state == NodeState::LOST || state == NodeState::STOPPED;
  }
};

// What this manager has seen of a node since it started.
struct LiveNode {
  Address agent = Address::kNobody;  // Set exactly while it is running.
  uint16_t keeperVersion = 0;
  int64_t heardAt = 0;            // By NodeTable::ticks.
  int64_t heartbeatInterval = 1;  // In ticks, as its last heartbeat said.
  int64_t ticksToDeadline = 0;    // Of its drain.
  std::string healthProblem;      // Empty while it is healthy.
  uint32_t failedLaunches = 0;    // In a row.
  std::string lastFailure;        // The one for which it was quarantined.
  // These describe its first entry in the calendar, and a drain there that has begun, if any.
  std::shared_ptr<const std::string> nextEntry;
  std::shared_ptr<const std::string> plannedDrain;
};

// A node's rows in ContainerTable, which keeps this.
struct NodeContainers {
  absl::btree_set<ContainerId> ids;
  Resources used;                            // The sum of their sizes.
  std::map<ContainerId, std::string> stuck;  // Of those, each with a warning.
  std::vector<int64_t> takenOfGpus;          // Thousandths of each, up to the last ever used.

  void countGpus(wire::Container::Reader container, int64_t times);
};

// NodeTable hands these out as const.
struct Node : StoredNode, LiveNode {
  std::string key;  // Signs its containers' tokens.
  NodeContainers containers;
  NodeState announced = NodeState::STOPPED;  // The standing that the scheduler last heard.
  int64_t quarantineTicks = 0;
  int64_t reviewAt = 0;  // The tick at which it is next looked at, or zero.
  bool removed = false;  // It has left the table, and is kept only until that has been published.

  // `state`, or for a node that is alive, whatever keeps work off it.
  [[nodiscard]] NodeState standing() const;
  [[nodiscard]] bool isDraining() const {
    return drain && !gone() && standing() != NodeState::DRAINED;
  }
  void addUsedGpusTo(MilliByType& sums) const;
  // Explains its standing to a person.
  [[nodiscard]] std::string note() const;
  // Leaves out its abilities, which no master needs.
  void write(wire::NodeReport::Builder out) const;
  void writeWithAbilities(wire::NodeReport::Builder out) const;
  void writeForClient(wire::NodeReport::Builder out) const;
};

}  // namespace heddle::manager
