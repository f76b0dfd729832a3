// The part of Engine that makes a copy of another, on which work can be tried out.
#include "actors/scheduler/engine.hpp"
#include "actors/scheduler/queues/ranking.hpp"

namespace heddle::scheduler {
namespace {

Owned<wire::OfferNode> offerLike(const Node& node) {
  return Owned<wire::OfferNode>::build([&](wire::OfferNode::Builder out) {
    auto spec = out.initSpec();
    spec.setName(node.name);
    spec.setRack(node.rack->name);
    spec.setOnlyUser(node.onlyUser);
    const auto absent = node.counted ? wire::NodeState::SUSPECT : wire::NodeState::LOST;
    out.setState(node.offering ? wire::NodeState::RUNNING : absent);
  });
}

template <class Where, class Find>
void copyPlaces(const Ask& original, absl::btree_map<uint32_t, Ask::Wanted> Ask::* places,
                std::vector<Where*> Ask::* untried, const Find& find, Ask& ask) {
  for (const auto& [number, wanted] : original.*places) {
    (ask.*places)[number] = {find(wanted.place->name), wanted.count, wanted.relax, wanted.watched};
  }
  for (const Where* was : original.*untried) {
    (ask.*untried).push_back(find(was->name));
  }
}

}  // namespace

Engine::Engine(const Engine& original, Listener& listener)
    : Engine(original.policy().settings(), original.epoch_, listener) {
  axes_ = original.axes_;
  now_ = original.now_;
  lastRound_ = original.lastRound_;
  for (const Partition& partition : original.partitions_) {
    partitionOf(partition.label);
  }
  // Made in order, racks and nodes get the numbers that they have in the original.
  for (const Rack& rack : original.ledger_.racks()) {
    ledger_.rackNamed(rack.name);
  }
  for (const Node& node : original.ledger_.nodes()) {
    ledger_.offer(*offerLike(node), partitions_[node.partition->number], node.declared);
  }
  // Older queues win ties, so those made on demand are made again in their order.
  std::map<uint64_t, const Queue*> leaves;
  original.forEachApp([&](const App& app) { leaves.emplace(app.queue->number, app.queue); });
  for (const auto& [number, leaf] : leaves) {
    queues_->leaf(leaf->path);
  }
  for (const App* app : original.apps()) {
    copyApp(*app);
  }
  for (const Node& node : original.ledger_.nodes()) {
    copyContainers(node);
  }
  for (const Partition& partition : original.partitions_) {
    for (const auto* holds : {&partition.reservations, &partition.claims}) {
      for (const Hold& hold : *holds) {
        copyHold(hold);
      }
    }
  }
  updateShares();
  copyTurns(original);
}

Ask& Engine::copyOf(const Ask& original) {
  return *apps_.at(original.owner->app->id.number)->asks.at(original.request->key);
}

Sleepers Engine::copyOf(const Sleepers& originals) {
  Sleepers sleepers;
  for (const auto& sleeper : originals) {
    if (const auto ask = sleeper.lock()) {
      sleepers.push_back(copyOf(*ask).weak_from_this());
    }
  }
  return sleepers;
}

// What is set aside decides who reserves a node next. This comes last, as all else wakes asks.
void Engine::copyTurns(const Engine& original) {
  for (const Partition& was : original.partitions_) {
    Partition& partition = partitions_[was.number];
    partition.shapes = was.shapes;
    partition.everClosed = was.everClosed;
    partition.room = {was.room.closed, copyOf(was.room.sleepers)};
    partition.unreservable = copyOf(was.unreservable);
    partition.steadySince = was.steadySince;
    for (const auto& [path, queue] : original.queues_->queues()) {
      if (const auto found = queues_->queues().find(path); found != queues_->queues().end()) {
        copyTurns(*queue.shares[was.number], *found->second.shares[was.number]);
      }
    }
  }
  for (const Node& was : original.ledger_.nodes()) {
    Node& node = *ledger_.findNode(was.name);
    node.moreReservable = was.moreReservable;
    node.watchers = copyOf(was.watchers);
  }
  for (const Rack& was : original.ledger_.racks()) {
    ledger_.findRack(was.name)->watchers = copyOf(was.watchers);
  }
  original.forEachApp([&](const App& app) {
    apps_.at(app.id.number)->groups = app.groups;  // A node may since have changed its rack.
    for (const auto& [key, was] : app.asks) {
      Ask& ask = copyOf(*was);
      ask.shape = was->shape;
      ask.asleep = was->asleep;
      ask.mayReserve = was->mayReserve;
      refresh(ask);
    }
  });
}

void Engine::copyTurns(const Share& original, Share& share) {
  share.gate = {original.gate.closed, copyOf(original.gate.sleepers)};
  share.starvedSince = original.starvedSince;
  share.owedUpTo = original.owedUpTo;
  share.demand = original.demand;
  share.peak = original.peak;
  for (const auto& [name, user] : original.byUser) {
    if (const auto found = share.byUser.find(name); user.blocked && found != share.byUser.end()) {
      blockUser(found->second);
    }
  }
  refresh(share);
}

void Engine::copyApp(const App& original) {
  App& app = *(apps_[original.id.number] = std::make_unique<App>());
  app.id = original.id;
  app.attempt = original.attempt;
  app.priority = original.priority;
  app.removed = original.removed;
  app.containersGranted = original.containersGranted;
  app.user = original.user;
  app.askEntries = original.askEntries;
  app.avoided = original.avoided;
  app.masterNeed = original.masterNeed;
  if (original.masterPartition != nullptr) {
    app.masterPartition = &partitions_[original.masterPartition->number];
  }
  rejoin(app, original.queue->path, original.running);
  for (const auto& [key, ask] : original.asks) {
    copyAsk(*ask, app);
  }
}

void Engine::copyAsk(const Ask& original, App& app) {
  Ask& ask = *(app.asks[original.request->key] = std::make_shared<Ask>());
  ask.request = original.request;
  ask.owner = &queues_->shareOf(app, partitions_[original.owner->partition->number]);
  ask.count = original.count;
  ask.relax = original.relax;
  const auto findNode = [&](const std::string& name) { return ledger_.findNode(name); };
  const auto findRack = [&](const std::string& name) { return ledger_.findRack(name); };
  copyPlaces(original, &Ask::hosts, &Ask::untriedHosts, findNode, ask);
  copyPlaces(original, &Ask::racks, &Ask::untriedRacks, findRack, ask);
  enterOrLeave(ask);
  ask.askedAt = original.askedAt;
  ask.since = original.since;
  ask.reservesInVain = original.reservesInVain;
  ask.thwartedAt = original.thwartedAt;
  ask.rest = original.rest;
}

void Engine::copyContainers(const Node& original) {
  Node& node = *ledger_.findNode(original.name);
  for (const Allocation* each : original.allocations) {
    AppShare& owner = queues_->shareOf(*apps_.at(each->id.app.number),
                                       partitions_[each->owner->partition->number]);
    Allocation& allocation = ledger_.allocate(each->id, node, owner, each->request);
    allocation.groupPlace = each->groupPlace;
    allocation.startedAt = each->startedAt;
    allocation.endsBy = each->endsBy;
    allocation.spared = each->spared;
  }
  for (const Allocation* each : original.victims) {
    Allocation& victim = *ledger_.find(each->id);
    ledger_.condemn(victim, each->killAt);
    victim.forLimit = each->forLimit;
    if (each->killed) {
      ledger_.markKilled(victim);
    }
  }
}

void Engine::copyHold(const Hold& original) {
  Hold& hold = Ledger::beginHold(copyOf(*original.ask), original.preempts);
  hold.forStarter = original.forStarter;
  hold.queueUse = original.queueUse;
  hold.queueDue = original.queueDue;
  hold.limitVictims = original.limitVictims;
  for (const auto& [node, count] : original.seats) {
    Ledger::addSeats(hold, *ledger_.findNode(node->name), count);
  }
  ledger_.confirm(hold);
}

}  // namespace heddle::scheduler
