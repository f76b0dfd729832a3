#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "actors/manager/state/counts_by.hpp"
#include "actors/manager/state/node.hpp"

namespace heddle::manager {

// What decides whether a node could ever run a container.
struct NodeKind {
  std::string label;
  Resources capacity;
  Features features;
  std::string onlyUser;
  std::vector<std::string> gpuTypes;

  static NodeKind of(const Node& node);
  auto operator<=>(const NodeKind&) const = default;
};

// Sums and indexes of the nodes, so that no question about the cluster visits them all. NodeTable
// takes a node out before it changes what is counted here, and then puts it back.
class NodeCensus {
public:
  struct Alike {
    int64_t known = 0;
    int64_t present = 0;         // Not lost or stopped.
    Owned<wire::NodeSpec> spec;  // Of one that is or was of this kind.
  };

  struct Labelled {
    int64_t known = 0;
    // The rest are of those that are present.
    int64_t present = 0;
    int64_t running = 0;  // As they were announced.
    int64_t quarantined = 0;
    Resources capacity;
  };

  using Absences = std::set<std::pair<uint64_t, std::string>>;

  // `times` is 1 to put the node in, and -1 to take it out.
  void count(const Node& node, int64_t times);
  void addUse(const Resources& change) { used_ += change; }
  void countUsedGpus(const Node& node, int64_t times);

  [[nodiscard]] const std::map<NodeKind, Alike>& kinds() const { return kinds_; }
  [[nodiscard]] const Labelled& withLabel(std::string_view label) const;
  [[nodiscard]] const std::set<const Node*>& inRack(std::string_view rack) const;
  // The dates and names of the nodes that are lost or stopped.
  [[nodiscard]] const Absences& absences() const { return absences_; }
  // Whether such a node would leave the cluster within its limits on labels and kinds of resource.
  [[nodiscard]] bool hasRoomFor(wire::NodeSpec::Reader spec) const;
  void summarise(wire::Overview::Builder out) const;

private:
  struct Capacity {
    Resources sum;
    MilliByType gpus;  // Apart, since adding Resources drops the types.

    void add(const Node& node, int64_t times);
  };

  void countKind(const Node& node, NodeKind kind, int64_t times);
  void countLabel(const Node& node, const NodeKind& kind, int64_t times);
  void countRack(const Node& node, int64_t times);

  // None of these has an entry for no node.
  std::map<NodeKind, Alike> kinds_;
  std::map<std::string, Labelled, std::less<>> labels_;
  std::map<std::string, std::set<const Node*>, std::less<>> racks_;
  std::map<std::string, int64_t> nodesByResource_;
  Absences absences_;
  // Nodes under a drain are counted when asked, since their standing follows their containers.
  std::set<const Node*> draining_;
  CountsBy<NodeState> othersByStanding_;
  Capacity capacityOfOthers_;
  Resources used_;
  MilliByType usedGpus_;
};

}  // namespace heddle::manager
