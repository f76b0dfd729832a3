#include "actors/manager/node_facts.hpp"

#include <map>
#include <set>

namespace heddle::manager {
namespace {

NodeFacts factsOfNode(const Node& node) {
  const auto spec = *node.spec;
  return {.name = node.name(),
          .rack = view(spec.getRack()),
          .label = view(spec.getLabel()),
          .onlyUser = view(spec.getOnlyUser()),
          .capacity = Resources::from(spec.getCapacity()),
          .gpus = spec.getGpus(),
          .gone = node.gone(),
          .lost = node.state == wire::NodeState::LOST,
          .features = node.features,
          .abilities = node.abilities.get()};
}

std::map<std::string_view, const Node*> nodesNamedBy(wire::Constraints::Reader places,
                                                     const NodeTable& nodes) {
  std::set<std::string_view> names;
  for (const auto list : {places.getHosts(), places.getRacks(), places.getAvoid()}) {
    for (const auto name : list) {
      names.insert(view(name));
    }
  }
  std::map<std::string_view, const Node*> named;
  for (const std::string_view name : names) {
    if (const Node* host = nodes.find(name)) {
      named.emplace(name, host);
    }
    for (const Node* member : nodes.census().inRack(name)) {
      named.emplace(member->name(), member);
    }
  }
  return named;
}

}  // namespace

std::vector<NodeFacts> factsOf(const NodeTable& nodes) {
  std::vector<NodeFacts> facts;
  facts.reserve(nodes.all().size());
  for (const auto& [name, node] : nodes.all()) {
    facts.push_back(factsOfNode(node));
  }
  return facts;
}

std::vector<NodeFacts> briefFactsOf(const NodeTable& nodes, wire::Constraints::Reader places) {
  std::vector<NodeFacts> facts;
  std::map<const NodeCensus::Alike*, int64_t> listed;
  for (const auto& [name, node] : nodesNamedBy(places, nodes)) {
    facts.push_back(factsOfNode(*node));
    listed[&nodes.census().kinds().at(NodeKind::of(*node))] += node->gone() ? 0 : 1;
  }
  for (const auto& [kind, alike] : nodes.census().kinds()) {
    const auto named = listed.find(&alike);
    if (const int64_t count = alike.present - (named == listed.end() ? 0 : named->second);
        count > 0) {
      facts.push_back({.label = kind.label,
                       .onlyUser = kind.onlyUser,
                       .capacity = kind.capacity,
                       .gpus = alike.spec->getGpus(),
                       .count = count,
                       .features = kind.features});
    }
  }
  return facts;
}

}  // namespace heddle::manager
