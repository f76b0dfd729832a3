#include "actors/scheduler/placement/ledger.hpp"

#include "actors/model/counts.hpp"
#include "actors/scheduler/queues/ranking.hpp"

namespace heddle::scheduler {
namespace {

uint32_t groupPlaceOf(const Request& request, const Node& node) {
  return request.group->getByRack() ? node.rack->number : node.number;
}

void countInGroup(App& app, const Request& request, uint32_t place, int64_t change) {
  if (!request.group) {
    return;
  }
  const auto group = app.groups.try_emplace(str(request.group->getName())).first;
  addTo(group->second, place, change);
  if (group->second.empty()) {
    app.groups.erase(group);
  }
}

// Places that the group ruled out may be open now.
void retryGroupedAsks(App& app) {
  for (const auto& [key, ask] : app.asks) {
    if (ask->request->group) {
      retryPlaces(*ask);
    }
  }
}

void removeAt(std::vector<Allocation*>& list, size_t Allocation::* index,
              const Allocation& allocation) {
  list.back()->*index = allocation.*index;
  list[allocation.*index] = list.back();
  list.pop_back();
}

void chargeHold(const Hold& hold, int64_t count) {
  const Vector& need = hold.ask->request->need;
  for (Share* level = &leafOf(*hold.ask); level != nullptr; level = level->parent) {
    (hold.preempts ? level->claimed : level->reserved).add(need, count);
  }
  charge(*hold.ask->owner, hold.preempts ? Vector() : need, count);
}

// May be negative.
Vector balanceOf(const Node& node) {
  Vector balance = node.capacity.plus(node.used, -1);
  for (const Allocation* victim : node.victims) {
    balance.add(victim->request->need);
  }
  for (const Hold* hold : node.holds) {
    for (const auto& [seated, count] : hold->seats) {
      balance.add(hold->ask->request->need, hold->preempts && seated == &node ? -count : 0);
    }
  }
  return balance;
}

bool isOverdrawn(const Vector& balance) {
  return !(balance.without({}) == balance);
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

Node& Ledger::nodeNamed(const std::string& name) {
  Node*& node = nodesByName_[name];
  if (node == nullptr) {
    node = &nodes_.emplace_back();
    node->name = name;
    node->number = nodes_.size();
  }
  return *node;
}

Rack& Ledger::rackNamed(const std::string& name) {
  Rack*& rack = racksByName_[name];
  if (rack == nullptr) {
    rack = &racks_.emplace_back();
    rack->name = name;
    rack->number = racks_.size();
  }
  return *rack;
}

bool Ledger::offer(wire::OfferNode::Reader offer, Partition& partition, const Vector& capacity) {
  const auto spec = offer.getSpec();
  Node& node = nodeNamed(str(spec.getName()));
  const bool counted = offer.getState() != wire::NodeState::LOST &&
                       offer.getState() != wire::NodeState::STOPPED &&
                       offer.getState() != wire::NodeState::DRAINED;
  const bool totalsChange =
      node.counted != counted || node.partition != &partition || !(node.declared == capacity);
  while (!node.holds.empty()) {
    drop(*node.holds.back());
  }
  const auto count = [&node](int64_t times) {
    if (node.counted) {
      node.partition->total.add(node.declared, times);
      node.partition->nodes += times;
    }
  };
  count(-1);
  if (node.partition != &partition || node.rack->name != view(spec.getRack())) {
    enrol(node, partition, str(spec.getRack()));
  }
  node.declared = capacity;
  node.counted = counted;
  count(1);
  node.onlyUser = str(spec.getOnlyUser());
  node.offering = offer.getState() == wire::NodeState::RUNNING;
  setCapacity(node);
  roomGrew(node);
  return totalsChange;
}

void Ledger::enrol(Node& node, Partition& partition, const std::string& rack) {
  if (node.partition != nullptr) {
    node.offering = false;
    reindex(node);  // Its old slots stay, empty.
  }
  node.rack = &rackNamed(rack);
  node.partition = &partition;
  node.slot = partition.pool.space.addSlot();
  partition.pool.nodes.push_back(&node);
  partition.reservable.addSlot();
  node.rackPool = &node.rack->pools[partition.number];
  node.rackSlot = node.rackPool->space.addSlot();
  node.rackPool->nodes.push_back(&node);
}

void Ledger::setCapacity(Node& node) const {
  node.capacity = node.declared;
  if (!coresCount_) {
    node.capacity.set(kCoresAxis, kBoundless);
  }
  node.moreReservable = true;
}

void Ledger::countCores(bool counted) {
  coresCount_ = counted;
  for (Node& node : nodes_) {
    setCapacity(node);
    roomGrew(node);
  }
}

void Ledger::reindex(Node& node) {
  const Vector free = node.free();
  node.partition->pool.space.set(node.slot, free);
  node.rackPool->space.set(node.rackSlot, free);
  if (node.moreReservable || !node.holds.empty() || !node.offering) {
    node.partition->reservable.set(node.slot, node.reservable());
  }
}

void Ledger::roomGrew(Node& node) {
  reindex(node);
  announceRoom(node);
  if (!node.holds.empty()) {
    stirred_.push_back(&node);
  }
  if (!node.victims.empty()) {
    unsettled_.push_back(&node);
  }
}

Allocation& Ledger::allocate(const ContainerId& id, Node& node, AppShare& owner,
                             std::shared_ptr<const Request> request) {
  App& app = *owner.app;
  Allocation& allocation = allocations_.add(
      {id, &node, &owner, std::move(request), node.allocations.size(), app.allocations.size()});
  const Request& taken = *allocation.request;
  node.allocations.push_back(&allocation);
  app.allocations.push_back(&allocation);
  node.used.add(taken.need);
  if (taken.forMaster) {
    node.masters.add(taken.need);
    node.partition->reservable.set(node.slot, node.reservable());
  }
  reindex(node);
  if (taken.group) {
    allocation.groupPlace = groupPlaceOf(taken, node);
    countInGroup(app, taken, allocation.groupPlace, 1);
  }
  charge(owner, taken.need, 1);
  if (!node.holds.empty()) {
    unsettled_.push_back(&node);
  }
  return allocation;
}

void Ledger::free(Allocation& allocation) {
  Node& node = *allocation.node;
  App& app = *allocation.owner->app;
  const Request& request = *allocation.request;
  if (allocation.killAt != kNever) {
    reprieve(allocation);
  }
  removeAt(node.allocations, &Allocation::indexInNode, allocation);
  removeAt(app.allocations, &Allocation::indexInApp, allocation);
  node.used.add(request.need, -1);
  if (request.forMaster) {
    node.masters.add(request.need, -1);
    node.moreReservable = true;
  }
  if (request.group) {
    countInGroup(app, request, allocation.groupPlace, -1);
    retryGroupedAsks(app);
  }
  charge(*allocation.owner, request.need, -1);
  allocations_.remove(allocation);
  roomGrew(node);
}

void Ledger::pencilIn(const Ask& ask, Node& node, int64_t count) {
  node.used.add(ask.request->need, count);
  countInGroup(*ask.owner->app, *ask.request, groupPlaceOf(*ask.request, node), count);
  reindex(node);
}

void Ledger::lift(const Hold& hold, bool lifted) {
  const Request& request = *hold.ask->request;
  for (const auto& [node, count] : hold.seats) {
    node->held.add(request.need, lifted ? -count : count);
    countInGroup(*hold.ask->owner->app, request, groupPlaceOf(request, *node),
                 lifted ? -count : count);
    reindex(*node);
  }
}

Hold& Ledger::beginHold(Ask& ask, bool preempts) {
  auto& holds = preempts ? ask.owner->partition->claims : ask.owner->partition->reservations;
  Hold& hold = holds.emplace_back(Hold{&ask, preempts});
  hold.self = std::prev(holds.end());
  ask.holds.push_back(&hold);
  if (!preempts) {
    // One that is tied to named nodes says nothing of the rest, so it leaves its queue's turn open.
    hold.tied = !ask.relax;
    ask.owner->partition->tiedReservations += hold.tied ? 1 : 0;
    leafOf(ask).hasReserved |= !hold.tied;
    leafOf(ask).reservations.push_back(&hold);
  }
  return hold;
}

void Ledger::addSeats(Hold& hold, Node& node, int64_t count) {
  const Request& request = *hold.ask->request;
  if (const auto seats = std::ranges::find(hold.seats, &node, &Hold::Seats::node);
      seats != hold.seats.end()) {
    seats->count += count;
  } else {
    hold.seats.push_back({&node, count});
    node.holds.push_back(&hold);
  }
  hold.count += count;
  node.held.add(request.need, count);
  countInGroup(*hold.ask->owner->app, request, groupPlaceOf(request, node), count);
  reindex(node);
}

void Ledger::confirm(Hold& hold) {
  chargeHold(hold, hold.count);
  stir(hold);
}

void Ledger::stir(const Hold& hold) {
  for (const auto& seats : hold.seats) {
    stirred_.push_back(seats.node);
  }
}

void Ledger::abandon(Hold& hold) {
  Ask& ask = *hold.ask;
  lift(hold, true);
  for (const auto& [node, count] : hold.seats) {
    std::erase(node->holds, &hold);
    node->partition->reservable.set(node->slot, node->reservable());
    reindex(*node);
    unsettled_.push_back(node);
  }
  for (const ContainerId& id : hold.limitVictims) {
    if (Allocation* victim = find(id)) {
      victim->forLimit = false;
      unsettled_.push_back(victim->node);
    }
  }
  std::erase(ask.holds, &hold);
  if (!hold.preempts) {
    ask.owner->partition->tiedReservations -= hold.tied ? 1 : 0;
    leafOf(ask).hasReserved &= hold.tied;
    std::erase(leafOf(ask).reservations, &hold);
  }
  (hold.preempts ? ask.owner->partition->claims : ask.owner->partition->reservations)
      .erase(hold.self);
}

void Ledger::drop(Hold& hold) {
  const Hold was = hold;
  abandon(hold);
  chargeHold(was, -was.count);
  for (const auto& seats : was.seats) {
    seats.node->moreReservable = true;
    roomGrew(*seats.node);
  }
  if (was.ask->request->group) {
    retryGroupedAsks(*was.ask->owner->app);
  }
}

void Ledger::dropHolds(Ask& ask) {
  while (!ask.holds.empty()) {
    drop(*ask.holds.back());
  }
}

void Ledger::condemn(Allocation& victim, Millis killAt) {
  victim.killAt = killAt;
  victim.node->victims.push_back(&victim);
  condemned_.emplace(killAt, victim.id);
  countAsLeaving(victim, 1);
}

void Ledger::markKilled(Allocation& victim) {
  victim.killed = true;
  condemned_.erase({victim.killAt, victim.id});
}

void Ledger::reprieve(Allocation& victim) {
  countAsLeaving(victim, -1);
  victim.forLimit = false;
  condemned_.erase({std::exchange(victim.killAt, kNever), victim.id});
  std::erase(victim.node->victims, &victim);
}

void Ledger::reprieveUnlessKilled(Allocation& allocation) {
  if (allocation.killAt != kNever && !allocation.killed) {
    reprieve(allocation);
    unsettled_.push_back(allocation.node);
  }
}

void Ledger::countAsLeaving(const Allocation& allocation, int64_t times) {
  if (allocation.killAt == kNever) {
    return;
  }
  const Request& request = *allocation.request;
  leafOf(allocation).mastersLeaving.add(request.need, request.forMaster ? times : 0);
  for (Share* level = &leafOf(allocation); level != nullptr; level = level->parent) {
    level->leaving.add(request.need, times);
  }
}

Vector Ledger::prospect(const Node& node) {
  return balanceOf(node).without({});
}

void Ledger::reconcileVictims() {
  while (!unsettled_.empty()) {
    Node& node = *unsettled_.back();
    unsettled_.pop_back();
    const auto preemptor = std::find_if(node.holds.rbegin(), node.holds.rend(),
                                        [](const Hold* hold) { return hold->preempts; });
    if (preemptor != node.holds.rend() && isOverdrawn(balanceOf(node))) {
      drop(**preemptor);
      continue;
    }
    for (size_t index = node.victims.size(); index-- > 0;) {
      Allocation& victim = *node.victims[index];
      if (!victim.killed && !victim.forLimit &&
          (preemptor == node.holds.rend() || victim.request->need.fitsIn(balanceOf(node)))) {
        reprieve(victim);
      }
    }
  }
}

}  // namespace heddle::scheduler
