#include "actors/manager/state/node_census.hpp"

#include <algorithm>

#include "actors/model/counts.hpp"
#include "actors/model/gpu_set.hpp"

namespace heddle::manager {
namespace {

template <class Item>
void setMembership(std::set<Item>& items, Item item, int64_t times) {
  if (times > 0) {
    items.insert(std::move(item));
  } else {
    items.erase(item);
  }
}

}  // namespace

NodeKind NodeKind::of(const Node& node) {
  NodeKind kind{str(node.spec->getLabel()), Resources::from(node.spec->getCapacity()),
                node.features, str(node.spec->getOnlyUser())};
  for (const auto gpu : node.spec->getGpus()) {
    kind.gpuTypes.push_back(str(gpu.getType()));
  }
  return kind;
}

void NodeCensus::Capacity::add(const Node& node, int64_t times) {
  sum += Resources::from(node.spec->getCapacity()).times(times);
  MilliByType own;
  addGpusByType(node.spec->getGpus(), own);
  for (const auto& [type, milli] : own) {
    addTo(gpus, type, milli * times);
  }
}

void NodeCensus::count(const Node& node, int64_t times) {
  NodeKind kind = NodeKind::of(node);
  for (const auto& [resource, amount] : kind.capacity.named) {
    addTo(nodesByResource_, resource, times);
  }
  countLabel(node, kind, times);
  countKind(node, std::move(kind), times);
  countRack(node, times);
  used_ += node.containers.used.times(times);
  countUsedGpus(node, times);
  if (node.gone()) {
    setMembership(absences_, {node.since, std::string(node.name())}, times);
  }
  if (node.announced == NodeState::DRAINING || node.announced == NodeState::DRAINED) {
    setMembership(draining_, &node, times);
  } else {
    othersByStanding_.add(node.announced, times);
    capacityOfOthers_.add(node, node.gone() ? 0 : times);
  }
}

void NodeCensus::countKind(const Node& node, NodeKind kind, int64_t times) {
  const auto entry = kinds_.try_emplace(std::move(kind), Alike{.spec = node.spec}).first;
  entry->second.present += node.gone() ? 0 : times;
  entry->second.known += times;
  if (entry->second.known == 0) {
    kinds_.erase(entry);
  }
}

void NodeCensus::countLabel(const Node& node, const NodeKind& kind, int64_t times) {
  Labelled& label = labels_[kind.label];
  if (!node.gone()) {
    label.present += times;
    label.running += node.announced == NodeState::RUNNING ? times : 0;
    label.quarantined += node.quarantineTicks > 0 ? times : 0;
    label.capacity += kind.capacity.times(times);
  }
  label.known += times;
  if (label.known == 0) {
    labels_.erase(kind.label);
  }
}

void NodeCensus::countRack(const Node& node, int64_t times) {
  const auto rack = racks_.try_emplace(str(node.spec->getRack())).first;
  setMembership(rack->second, &node, times);
  if (rack->second.empty()) {
    racks_.erase(rack);
  }
}

void NodeCensus::countUsedGpus(const Node& node, int64_t times) {
  MilliByType own;
  node.addUsedGpusTo(own);
  for (const auto& [type, milli] : own) {
    addTo(usedGpus_, type, milli * times);
  }
}

const NodeCensus::Labelled& NodeCensus::withLabel(std::string_view label) const {
  static const Labelled kNone;
  const auto found = labels_.find(label);
  return found == labels_.end() ? kNone : found->second;
}

const std::set<const Node*>& NodeCensus::inRack(std::string_view rack) const {
  static const std::set<const Node*> kNone;
  const auto found = racks_.find(rack);
  return found == racks_.end() ? kNone : found->second;
}

bool NodeCensus::hasRoomFor(wire::NodeSpec::Reader spec) const {
  const auto label = view(spec.getLabel());
  const size_t labels =
      labels_.size() - labels_.count("") + (label.empty() || labels_.contains(label) ? 0 : 1);
  const size_t newResources = std::ranges::count_if(
      Resources::from(spec.getCapacity()).named,
      [&](const auto& each) { return !nodesByResource_.contains(each.first); });
  return nodesByResource_.size() + newResources <= limits::kResourceKinds &&
         labels <= limits::kLabels;
}

void NodeCensus::summarise(wire::Overview::Builder out) const {
  CountsBy<NodeState> byStanding = othersByStanding_;
  Capacity capacity = capacityOfOthers_;
  for (const Node* node : draining_) {
    byStanding.add(node->standing());
    if (node->standing() != NodeState::DRAINED) {
      capacity.add(*node, 1);
    }
  }
  out.setNodes(byStanding.all());
  setGpuTypes(capacity.gpus, capacity.sum);
  capacity.sum.write(out.initCapacity());
  Resources used = used_;
  setGpuTypes(usedGpus_, used);
  used.write(out.initUsed());
}

}  // namespace heddle::manager
