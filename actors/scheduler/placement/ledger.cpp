#include "actors/scheduler/placement/ledger.hpp"

#include "actors/scheduler/placement/groups.hpp"
#include "actors/scheduler/queues/accounting.hpp"
#include "actors/scheduler/queues/blocking.hpp"
#include "actors/scheduler/queues/caps.hpp"

namespace heddle::scheduler {
namespace {

void removeAt(std::vector<Allocation*>& list, size_t Allocation::* index,
              const Allocation& allocation) {
  list.back()->*index = allocation.*index;
  list[allocation.*index] = list.back();
  list.pop_back();
}

}  // namespace

Node* Ledger::findNode(std::string_view name) const {
  const auto found = nodesByName_.find(absl::string_view(name.data(), name.size()));
  return found == nodesByName_.end() ? nullptr : found->second;
}

Rack* Ledger::findRack(std::string_view name) const {
  const auto found = racksByName_.find(absl::string_view(name.data(), name.size()));
  return found == racksByName_.end() ? nullptr : found->second;
}

Node& Ledger::addNode(const std::string& name, uint32_t number) {
  Node& node = *(nodesByName_[name] = &nodes_.emplace_back());
  node.name = name;
  node.number = lastNode_ = number;
  return node;
}

Rack& Ledger::addRack(const std::string& name, uint32_t number) {
  Rack& rack = *(racksByName_[name] = &racks_.emplace_back());
  rack.name = name;
  rack.number = lastRack_ = number;
  return rack;
}

bool Ledger::offer(wire::OfferNode::Reader offer, Partition& partition, const Vector& capacity,
                   std::unique_ptr<NodeGpus> gpus) {
  const auto spec = offer.getSpec();
  Node* known = findNode(view(spec.getName()));
  Node& node = known != nullptr ? *known : addNode(str(spec.getName()), lastNode_ + 1);
  const bool counted = offer.getState() != wire::NodeState::LOST &&
                       offer.getState() != wire::NodeState::STOPPED &&
                       offer.getState() != wire::NodeState::DRAINED;
  const bool totalsChange =
      node.countsInTotal != counted || node.partition != &partition || !(node.declared == capacity);
  while (!node.holds.empty()) {
    drop(*node.holds.back());
  }
  const auto count = [&node](int64_t times) {
    if (node.countsInTotal) {
      node.partition->total.add(node.declared, times);
      node.partition->nodes += times;
      node.partition->privateNodes += node.onlyUser.empty() ? 0 : times;
    }
  };
  count(-1);
  setGpus(node, nullptr);
  if (node.partition != &partition || node.rack->name != view(spec.getRack())) {
    addToPools(node, partition, str(spec.getRack()));
  }
  node.declared = capacity;
  node.countsInTotal = counted;
  node.onlyUser = str(spec.getOnlyUser());
  count(1);
  node.features = featuresOf(spec.getAbilities());
  indexFeatures(node);
  node.schedulable = offer.getState() == wire::NodeState::RUNNING;
  setGpus(node, std::move(gpus));
  setCapacity(node);
  onMoreRoom(node);
  return totalsChange;
}

void Ledger::addToPools(Node& node, Partition& partition, const std::string& rack) {
  if (node.partition != nullptr) {
    node.schedulable = false;
    reindex(node);  // Empties its old slots, which stay until the next `erase`.
  }
  Rack* known = findRack(rack);
  node.rack = known != nullptr ? known : &addRack(rack, lastRack_ + 1);
  node.partition = &partition;
  addSlots(node);
}

void Ledger::addSlots(Node& node) {
  Partition& partition = *node.partition;
  node.slot = partition.pool.space.addSlot();
  partition.pool.nodes.push_back(&node);
  partition.reservable.addSlot();
  node.rackPool = &node.rack->pools[partition.number];
  node.rackSlot = node.rackPool->space.addSlot();
  node.rackPool->nodes.push_back(&node);
}

void Ledger::indexFeatures(const Node& node) {
  node.partition->pool.space.setFeatures(node.slot, node.features);
  node.partition->reservable.setFeatures(node.slot, node.features);
  node.rackPool->space.setFeatures(node.rackSlot, node.features);
}

void Ledger::erase(const std::set<const Location*>& locations, std::deque<Partition>& partitions) {
  const auto isErased = [&](const Location* location) { return locations.contains(location); };
  std::erase_if(nodesToRecheck_, isErased);
  std::erase_if(nodesToReconcile_, isErased);
  for (const Node& node : nodes_) {
    if (isErased(&node)) {
      nodesByName_.erase(node.name);
    }
  }
  for (Rack& rack : racks_) {
    rack.pools.clear();
    if (isErased(&rack)) {
      racksByName_.erase(rack.name);
    }
  }
  nodes_.remove_if([&](const Node& node) { return isErased(&node); });
  racks_.remove_if([&](const Rack& rack) { return isErased(&rack); });
  for (Partition& partition : partitions) {
    partition.pool = {};
    partition.reservable = {};
  }
  for (Node& node : nodes_) {
    addSlots(node);
    indexFeatures(node);
    node.partition->reservable.set(node.slot, node.reservable());
    reindex(node);
  }
}

void Ledger::setCapacity(Node& node) const {
  node.capacity = node.declared;
  if (!coresScheduled_) {
    node.capacity.set(kCoresAxis, kUnlimited);
  }
  node.reservableGrew = true;
}

void Ledger::setCoresScheduled(bool scheduled) {
  coresScheduled_ = scheduled;
  for (Node& node : nodes_) {
    setCapacity(node);
    onMoreRoom(node);
  }
}

void Ledger::reindex(Node& node) {
  const Vector free = node.free();
  node.partition->pool.space.set(node.slot, free);
  node.rackPool->space.set(node.rackSlot, free);
  if (node.zone != nullptr) {
    node.zone->setFree(node.zoneSlot, free);
  }
  if (node.reservableGrew || !node.holds.empty() || !node.schedulable) {
    node.partition->reservable.set(node.slot, node.reservable());
  }
}

void Ledger::onMoreRoom(Node& node) {
  ++node.partition->nodeChanges;
  reindex(node);
  unblockAsksThatFit(node);
  if (!node.holds.empty()) {
    nodesToRecheck_.push_back(&node);
  }
  if (!node.victims.empty()) {
    nodesToReconcile_.push_back(&node);
  }
}

Allocation& Ledger::allocate(const ContainerId& id, Node& node, AppShare& owner,
                             std::shared_ptr<const Request> request, bool borrowed,
                             GpuMask gpuMask) {
  App& app = *owner.app;
  Allocation& allocation = allocations_.add(
      {id, &node, &owner, std::move(request), node.allocations.size(), app.allocations.size()});
  const Request& taken = *allocation.request;
  node.allocations.push_back(&allocation);
  app.allocations.push_back(&allocation);
  node.used.add(taken.need);
  ++node.partition->nodeChanges;
  if (taken.gpus.milli > 0) {
    takeGpus(allocation, gpuMask);
  }
  if (taken.forMaster) {
    node.masters.add(taken.need);
    node.partition->reservable.set(node.slot, node.reservable());
  }
  reindex(node);
  if (taken.group) {
    allocation.groupLocation = groupLocationOf(taken, node);
    countInGroup(app, taken, allocation.groupLocation, 1);
  }
  if (borrowed) [[unlikely]] {
    allocation.borrowed = true;
    ++node.loans;
    lenders_.emplace(node.number, &node);
  } else {
    charge(owner, taken.need, 1);
  }
  if (app.cap != nullptr) {
    chargeCap(*app.cap, &UserCap::used, taken.need, 1);
  }
  if (!node.holds.empty()) {
    nodesToReconcile_.push_back(&node);
  }
  return allocation;
}

void Ledger::free(Allocation& allocation) {
  Node& node = *allocation.node;
  App& app = *allocation.owner->app;
  const Request& request = *allocation.request;
  if (allocation.isVictim()) {
    unmarkVictim(allocation, PreemptionEvent::kFree);
  }
  removeAt(node.allocations, &Allocation::indexInNode, allocation);
  removeAt(app.allocations, &Allocation::indexInApp, allocation);
  node.used.add(request.need, -1);
  if (allocation.gpuMask != 0) {
    releaseGpus(allocation);
  }
  if (request.forMaster) {
    node.masters.add(request.need, -1);
    node.reservableGrew = true;
  }
  if (request.group) {
    countInGroup(app, request, allocation.groupLocation, -1);
    retryGroupedAsks(app);
  }
  if (!allocation.borrowed) [[likely]] {
    charge(*allocation.owner, request.need, -1);
  } else if (--node.loans == 0) {
    lenders_.erase(node.number);
  }
  if (app.cap != nullptr) {
    chargeCap(*app.cap, &UserCap::used, request.need, -1);
  }
  allocations_.remove(allocation);
  onMoreRoom(node);
}

void Ledger::resize(Allocation& allocation, const Resources& size) {
  const Vector before = allocation.request->need;
  auto request = std::make_shared<Request>(*allocation.request);
  request->size.milliCores = size.milliCores;
  request->size.memoryMib = size.memoryMib;
  request->need.set(kCoresAxis, size.milliCores);
  request->need.set(kMemoryAxis, size.memoryMib);
  const Vector after = request->need;
  const int64_t asVictim = allocation.isVictim() ? 1 : 0;
  chargeAsVictim(allocation, -asVictim);
  allocation.request = std::move(request);
  chargeAsVictim(allocation, asVictim);
  Node& node = *allocation.node;
  const auto add = [&](const Vector& amount, int64_t times) {
    node.used.add(amount, times);
    if (!allocation.borrowed) {
      charge(*allocation.owner, amount, times);
    }
    if (UserCap* cap = allocation.owner->app->cap) {
      chargeCap(*cap, &UserCap::used, amount, times);
    }
  };
  add(after.without(before), 1);
  if (!before.fitsIn(after)) {
    add(before.without(after), -1);
  }
  onMoreRoom(node);
  if (!node.holds.empty()) {
    nodesToReconcile_.push_back(&node);
  }
}

void Ledger::chargeTentatively(const Ask& ask, Node& node, int64_t count) {
  node.used.add(ask.request->need, count);
  promiseGpus(node, ask.request->gpus, count);
  countInGroup(*ask.owner->app, *ask.request, groupLocationOf(*ask.request, node), count);
  reindex(node);
}

}  // namespace heddle::scheduler
