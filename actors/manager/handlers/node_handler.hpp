#pragma once

#include <map>
#include <string>
#include <vector>

#include "actors/manager/lifecycle/lifecycles.hpp"

namespace heddle::manager {

// Whether the report is of a container on that node, and within bounds.
bool isSoundReportOf(std::string_view node, wire::ContainerReport::Reader report);

// The manager's side of the node protocol.
class NodeHandler {
public:
  NodeHandler(Cluster& cluster, Lifecycles& lifecycles)
      : cluster_(cluster), lifecycles_(lifecycles) {}

  void receive(Address from, Who who, Received message);
  // With a proposal of when the next should come.
  void answerHeartbeat(Address from, Who who);
  void onClosed(Address from, Who who, std::string_view why);
  // Drops what it keeps for those of them that were removed.
  void forgetRemoved(const std::vector<const Node*>& changed);

private:
  // Null unless this is the connection on which it last registered.
  [[nodiscard]] const Node* registeredOn(Address from, std::string_view name) const;
  void registerNode(Address from, Who who, wire::RegisterNode::Reader request);
  void sendCredential(Address to, Who who);

  Cluster& cluster_;
  Lifecycles& lifecycles_;
  std::map<std::string, Address> newestConnections_;  // On which each node has tried to register.
  Address newestForgotten_ = Address::kNobody;  // Stands in for the entries that were dropped.
};

}  // namespace heddle::manager
