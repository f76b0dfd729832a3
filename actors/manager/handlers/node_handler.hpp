#pragma once

#include "actors/manager/lifecycle/container_lifecycle.hpp"

namespace heddle::manager {

// The manager's side of the node protocol: registration, liveness, reports and standing.
class NodeHandler {
public:
  NodeHandler(Cluster& cluster, Containers& containers)
      : cluster_(cluster), containers_(containers) {}

  // Tells the scheduler of the nodes that the store held.
  void resume();

  void receive(Address from, Who who, Received message);
  void retire(Node& node);
  void drain(Node& node, uint64_t deadlineMs, const std::string& reason);
  // Ends a drain or a quarantine.
  void reopen(Node& node);
  void tick();

private:
  void registerNode(Address from, Who who, wire::RegisterNode::Reader request);
  void suspect(Node& node, std::string_view why);
  void giveUp(Node& node, NodeEvent event, const std::string& why);
  [[nodiscard]] bool isWithinLimits(wire::NodeSpec::Reader spec) const;
  void noteSize(const Node& node);
  void announce(Node& node);
  void save(const Node& node);

  void onEnded(Node& node, wire::ContainerReport::Reader report);
  // Gives the exit that counts, which says whether the node or the container was at fault.
  Exit judgeFault(Node& node, wire::ContainerReport::Reader report);
  // Likewise for the containers that were cut short while the node was away.
  Owned<wire::RegisterNode> judgeFaults(Node& node, wire::RegisterNode::Reader request);
  uint32_t countFault(wire::Container::Reader container);
  [[nodiscard]] bool mayQuarantine(const Node& node) const;
  void tickStanding(Node& node);
  void review(Node& node);

  // How often nodes' faults have ended a batch's task, a master, or any of a master's workers.
  struct Faults {
    uint32_t count = 0;
    ContainerId lastContainer;  // The fault of any up to this one is in the count already.
  };

  Cluster& cluster_;
  Containers& containers_;
  std::map<std::string, Address> newestConnections_;
  std::map<std::pair<AppId, uint32_t>, Faults> faults_;  // By task, or else by `holdsMaster`.
  // All since the start, because the scheduler keeps each.
  std::set<std::string> labels_{""};
  Resources kinds_;
};

}  // namespace heddle::manager
