#pragma once

#include "actors/manager/lifecycle/container_lifecycle.hpp"
#include "actors/manager/lifecycle/nodes/node_faults.hpp"
#include "actors/manager/lifecycle/nodes/node_silence.hpp"

namespace heddle::manager {

// The life of nodes: registration, silence and loss, and what keeps work off one that is alive.
class NodeLifecycle {
public:
  NodeLifecycle(Cluster& cluster, ContainerLifecycle& containers)
      : cluster_(cluster), containers_(containers) {}

  // Tells the scheduler of the nodes that the store held.
  void resume();

  void registerNode(Address agent, wire::RegisterNode::Reader request);
  // With the ticks until its next is due.
  void onHeartbeat(const Node& node, int64_t interval);
  [[nodiscard]] int64_t proposedInterval() const { return silence_.proposedInterval(); }
  void onContainerEnded(const Node& node, wire::ContainerReport::Reader report);
  void setHealthProblem(const Node& node, std::string_view problem);
  // What already runs there goes on.
  void setAbilities(const Node& node, const Abilities& abilities);
  void suspect(const Node& node, std::string_view why);

  // For a node that was stopped on purpose, or revoked. An unknown name is ignored.
  void retire(std::string_view name, std::string_view cause);
  // True if it keeps a deadline that is earlier than this one.
  bool drain(const Node& node, uint64_t deadlineMs, const std::string& reason);
  // Ends a drain or a quarantine.
  void reopen(const Node& node);

  void tick();
  void countRows(RowCounts& counts) const { faults_.countRows(counts); }

private:
  void giveUp(const Node& node, NodeEvent event, const std::string& why,
              std::string_view cause = {});
  void review(const Node& node);
  void judgeSilence(const Node& node);
  void enforceDrainDeadline(const Node& node);
  void announceIfChanged(const Node& node);

  Cluster& cluster_;
  NodeTable& table_ = cluster_.nodes();
  Outbox& outbox_ = cluster_.outbox();
  ContainerLifecycle& containers_;
  NodeFaults faults_{cluster_};
  NodeSilence silence_{cluster_};
  int64_t timeout_ = silence_.timeout();  // By which the nodes were marked for review.
};

}  // namespace heddle::manager
