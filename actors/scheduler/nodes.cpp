#include "actors/scheduler/nodes.hpp"

#include <utility>

#include "actors/model/owned.hpp"

namespace heddle::scheduler {

Node& Nodes::named(const std::string& name) {
  const auto [entry, added] = nodes_.try_emplace(name);
  if (added) {
    entry->second.name = name;
  }
  return entry->second;
}

void Nodes::offer(wire::OfferNode::Reader offer) {
  const auto spec = offer.getSpec();
  Node& node = named(str(spec.getName()));
  const Resources before = node.free();
  if (node.rack != view(spec.getRack()) || node.onlyUser != view(spec.getOnlyUser())) {
    for (const auto& [group, slot] : std::exchange(node.memberships, {})) {
      group->space.set(slot, {});
    }
    node.rack = str(spec.getRack());
    node.onlyUser = str(spec.getOnlyUser());
    for (const std::string& rack : {node.rack, std::string()}) {
      Group& group = groups_[{node.onlyUser, rack}];
      node.memberships.push_back({&group, group.space.addSlot()});
      group.members.push_back(&node);
    }
  }
  node.capacity = Resources::from(spec.getCapacity());
  node.offering = offer.getOffering();
  reindex(node, before);
}

void Nodes::charge(Node& node, const Resources& change) {
  const Resources before = node.free();
  node.used += change;
  reindex(node, before);
}

void Nodes::reindex(Node& node, const Resources& freeBefore) {
  free_ += node.free() - freeBefore;
  for (const auto& [group, slot] : node.memberships) {
    group->space.set(slot, node.free());
  }
}

std::optional<Spot> Nodes::find(const Demand& demand, const std::string& user) {
  for (const auto& [name, wanted] : demand.hosts) {
    const auto found = nodes_.find(name);
    if (found != nodes_.end() && demand.size.fitsIn(found->second.free()) &&
        (found->second.onlyUser.empty() || found->second.onlyUser == user)) {
      return Spot{&found->second, wire::Locality::HOST};
    }
  }
  for (const auto& [rack, wanted] : demand.racks) {
    if (Node* node = wanted.relax ? findRoom(demand.size, user, rack) : nullptr) {
      return Spot{node, wire::Locality::RACK};
    }
  }
  if (Node* node = demand.total.relax ? findRoom(demand.size, user) : nullptr) {
    return Spot{node, wire::Locality::ANY};
  }
  return std::nullopt;
}

Node* Nodes::findRoom(const Resources& size, const std::string& user, const std::string& rack) {
  for (const std::string& owner : {user, std::string()}) {
    const auto group = groups_.find({owner, rack});
    if (group == groups_.end()) {
      continue;
    }
    if (const auto slot = group->second.space.find(size)) {
      return group->second.members[*slot];
    }
  }
  return nullptr;
}

}  // namespace heddle::scheduler
