#pragma once

#include <map>
#include <utility>

#include "actors/manager/row_counts.hpp"
#include "actors/manager/state/cluster.hpp"

namespace heddle::manager {

// Decides whether a node or a container is to blame when the node fails the container, and
// quarantines a node that fails too many.
class NodeFaults {
public:
  explicit NodeFaults(Cluster& cluster) : cluster_(cluster) {}

  // Gives the exit that counts, which says who was at fault.
  Exit judge(const Node& node, wire::ContainerReport::Reader report);

  // Forgets the faults of work that is over.
  void tick();
  void countRows(RowCounts& counts) const { counts.add("node faults", faults_.size()); }

private:
  // How often nodes' faults have ended one task, one application's masters, or its workers.
  struct Faults {
    uint32_t count = 0;
    ContainerId lastContainer;  // The fault of any up to this one is in the count already.
  };

  uint32_t count(wire::Container::Reader container);
  [[nodiscard]] bool mayQuarantine(const Node& node) const;

  Cluster& cluster_;
  std::map<std::pair<AppId, uint32_t>, Faults> faults_;  // By task, or else by `holdsMaster`.
};

}  // namespace heddle::manager
