#pragma once

#include "actors/manager/containers.hpp"

namespace heddle::manager {

// The manager's side of the node protocol: registration, liveness, reports and standing.
class NodeDesk {
public:
  NodeDesk(Cluster& cluster, Containers& containers) : cluster_(cluster), containers_(containers) {}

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
  [[nodiscard]] bool mayQuarantine(const Node& node) const;
  void tickStanding(Node& node);
  void review(Node& node);

  Cluster& cluster_;
  Containers& containers_;
  std::map<std::string, Address> newestConnections_;
  // All since the start, because the scheduler keeps each.
  std::set<std::string> labels_{""};
  Resources kinds_;
};

}  // namespace heddle::manager
