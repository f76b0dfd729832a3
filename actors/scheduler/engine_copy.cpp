// Copies an Engine, for a dry run. The copy's rows are made by the same operations as the
// original's, which rebuild every pointer, sum and index. Only the fields that record history are
// assigned.
#include <cstdlib>
#include <map>
#include <memory>

#include "actors/scheduler/engine.hpp"
#include "actors/scheduler/queues/accounting.hpp"
#include "actors/scheduler/queues/blocking.hpp"
#include "actors/scheduler/queues/ranking.hpp"

namespace heddle::scheduler {
namespace {

// Stands for the initialiser of a field of any type. It is never evaluated.
struct AnyField {
  template <class Field>
  operator Field() const {
    std::abort();
  }
};

// How many fields an aggregate has. A base counts as one.
template <class Row, class... Counted>
constexpr size_t fieldsOf() {
  if constexpr (requires { Row{Counted()..., AnyField()}; }) {
    return fieldsOf<Row, Counted..., AnyField>();
  } else {
    return sizeof...(Counted);
  }
}

// A table that gains a field stops the build here. Assign the field below, unless the operations
// rebuild it, and then correct the count.
static_assert(fieldsOf<Location>() == 3);
static_assert(fieldsOf<Rack>() == 3);
static_assert(fieldsOf<Node>() == 25);
static_assert(fieldsOf<Hold>() == 14);
static_assert(fieldsOf<Allocation>() == 15);
static_assert(fieldsOf<Partition>() == 39);
static_assert(fieldsOf<Queue>() == 8);
static_assert(fieldsOf<QueueShare>() == 53);
static_assert(fieldsOf<UserShare>() == 16);
static_assert(fieldsOf<UserCap>() == 12);
static_assert(fieldsOf<PastUse>() == 8);
static_assert(fieldsOf<AppShare>() == 10);
static_assert(fieldsOf<App>() == 22);
static_assert(fieldsOf<Ask>() == 29);
static_assert(fieldsOf<Ask::Preference>() == 4);

Owned<wire::OfferNode> offerLike(const Node& node) {
  return Owned<wire::OfferNode>::build([&](wire::OfferNode::Builder out) {
    auto spec = out.initSpec();
    spec.setName(node.name);
    spec.setRack(node.rack->name);
    spec.setOnlyUser(node.onlyUser);
    writeFeatures(node.features, spec);
    const auto absent = node.countsInTotal ? wire::NodeState::SUSPECT : wire::NodeState::LOST;
    out.setState(node.schedulable ? wire::NodeState::RUNNING : absent);
  });
}

std::unique_ptr<NodeGpus> idleGpusLike(const Node& node) {
  if (node.gpus == nullptr) {
    return nullptr;
  }
  auto gpus = std::make_unique<NodeGpus>(NodeGpus{node.gpus->taken, node.gpus->axis});
  gpus->taken.clear();
  return gpus;
}

template <class Where, class Find>
void copyPreferences(const Ask& original,
                     absl::btree_map<uint32_t, Ask::Preference> Ask::* locations,
                     std::vector<Where*> Ask::* untried, const Find& find, Ask& ask) {
  for (const auto& [number, wanted] : original.*locations) {
    Where* location = find(wanted.location->name);
    (ask.*locations)[number] = {location, wanted.count, wanted.relax, wanted.watched};
    addToWaitList(location->namedBy, ask);
  }
  for (const Where* was : original.*untried) {
    addToWaitList((ask.*untried).emplace_back(find(was->name))->namedBy, ask);
  }
}

}  // namespace

class EngineCopier {
public:
  explicit EngineCopier(Engine& copy) : copy_(copy) {}

  void run(const Engine& original);

private:
  void copyApp(const App& original);
  void copyAsk(const Ask& original, App& app);
  void copyContainers(const Node& original);
  void copyHold(const Hold& original);
  void copyBlocking(const Engine& original);
  void copyBlocking(const QueueShare& original, QueueShare& share);
  [[nodiscard]] Ask& copyOf(const Ask& original) const;
  [[nodiscard]] WaitList copyOf(const WaitList& originals) const;

  Engine& copy_;
};

void EngineCopier::run(const Engine& original) {
  copy_.axes_ = original.axes_;
  copy_.now_ = original.now_;
  copy_.lastRound_ = original.lastRound_;
  copy_.pastUse_.copyFrom(original.pastUse_);
  copy_.removedNodes_ = original.removedNodes_;
  copy_.growths_ = original.growths_;
  copy_.caps_.copyUnreportedNodes(original.caps_);
  for (const Partition& partition : original.partitions_) {
    if (partition.number > 0) {
      copy_.addPartition(partition.label);
    }
  }
  for (const Rack& rack : original.ledger_.racks()) {
    copy_.ledger_.addRack(rack.name, rack.number);
  }
  for (const Node& node : original.ledger_.nodes()) {
    copy_.ledger_.addNode(node.name, node.number);
    copy_.ledger_.offer(*offerLike(node), copy_.partitions_[node.partition->number], node.declared,
                        idleGpusLike(node));
  }
  copy_.calendar_.copyEntriesOf(original.calendar_);
  // Older queues win ties, so those made on demand are made again in their order.
  std::map<std::vector<uint64_t>, const Queue*> leaves;  // By their numbers and those above them.
  for (const auto& [path, queue] : original.queues_->queues()) {
    if (queue.apps > 0 && queue.children.empty()) {
      std::vector<uint64_t> numbers;
      for (const Queue* level = &queue; level != nullptr; level = level->parent) {
        numbers.insert(numbers.begin(), level->number);
      }
      leaves.emplace(std::move(numbers), &queue);
    }
  }
  for (const auto& [numbers, leaf] : leaves) {
    copy_.queues_->leaf(leaf->path);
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
  copy_.updateShares();
  copyBlocking(original);
  // The sizes that a cap blocks are left out, since the copy finds them at its first try.
  for (const auto& [user, was] : original.caps_.byUser()) {
    UserCap& cap = copy_.caps_.of(user);
    cap.blockedAsks = copyOf(was.blockedAsks);
    cap.unreservable = copyOf(was.unreservable);
    cap.eased = was.eased;
  }
}

Ask& EngineCopier::copyOf(const Ask& original) const {
  return *copy_.apps_.at(original.owner->app->id.number)->asks.at(original.request->key);
}

WaitList EngineCopier::copyOf(const WaitList& originals) const {
  WaitList list;
  for (const auto& entry : originals) {
    if (const auto ask = entry.lock()) {
      list.push_back(copyOf(*ask).weak_from_this());
    }
  }
  return list;
}

// Which asks are blocked decides which reserves a node next. This is copied last, since the other
// steps unblock asks.
void EngineCopier::copyBlocking(const Engine& original) {
  for (const Partition& was : original.partitions_) {
    Partition& partition = copy_.partitions_[was.number];
    partition.sizes = was.sizes;
    partition.everBlocked = was.everBlocked;
    partition.blockedByRoom = {was.blockedByRoom.sizes, copyOf(was.blockedByRoom.asks)};
    partition.unreservable = copyOf(was.unreservable);
    partition.steadySince = was.steadySince;
    partition.rounds = was.rounds;
    partition.localityWaitSince = was.localityWaitSince;
    for (const auto& [path, queue] : original.queues_->queues()) {
      if (const auto found = copy_.queues_->queues().find(path);
          found != copy_.queues_->queues().end()) {
        copyBlocking(*queue.shares[was.number], *found->second.shares[was.number]);
      }
    }
  }
  for (const Node& was : original.ledger_.nodes()) {
    Node& node = *copy_.ledger_.findNode(was.name);
    node.reservableGrew = was.reservableGrew;
    node.watchers = copyOf(was.watchers);
  }
  for (const Rack& was : original.ledger_.racks()) {
    copy_.ledger_.findRack(was.name)->watchers = copyOf(was.watchers);
  }
  original.forEachApp([&](const App& app) {
    copy_.apps_.at(app.id.number)->groups = app.groups;  // A node may since have changed its rack.
    for (const auto& [key, was] : app.asks) {
      Ask& ask = copyOf(*was);
      ask.sizeBit = was->sizeBit;
      ask.blocked = was->blocked;
      ask.mayReserve = was->mayReserve;
      rerank(ask);
    }
  });
}

void EngineCopier::copyBlocking(const QueueShare& original, QueueShare& share) {
  share.blockedByMax = {original.blockedByMax.sizes, copyOf(original.blockedByMax.asks)};
  share.waitingSince = original.waitingSince;
  share.guaranteedLoad = original.guaranteedLoad;
  share.demand = original.demand;
  share.peak = original.peak;
  share.futileAmount = original.futileAmount;
  share.onlyGangsAreFutile = original.onlyGangsAreFutile;
  share.futileAsks = copyOf(original.futileAsks);
  share.reachedBetweenUsers = copyOf(original.reachedBetweenUsers);
  for (const auto& [name, user] : original.byUser) {
    if (const auto found = share.byUser.find(name); found != share.byUser.end()) {
      found->second.whyNoneFromUsers = user.whyNoneFromUsers;
      if (user.blocked) {
        blockUser(found->second);
      }
    }
  }
  rerank(share);
}

void EngineCopier::copyApp(const App& original) {
  App& app = *(copy_.apps_[original.id.number] = std::make_unique<App>());
  app.id = original.id;
  app.attempt = original.attempt;
  app.priority = original.priority;
  app.passesUsers = original.passesUsers;
  app.removed = original.removed;
  app.containersGranted = original.containersGranted;
  app.user = original.user;
  app.askEntries = original.askEntries;
  app.avoided = original.avoided;
  app.masterNeed = original.masterNeed;
  app.extraGraceMs = original.extraGraceMs;
  app.workerLabel = original.workerLabel;
  if (original.masterPartition != nullptr) {
    app.masterPartition = &copy_.partitions_[original.masterPartition->number];
  }
  copy_.joinQueue(app, original.queue->path, original.running);
  for (const auto& [key, ask] : original.asks) {
    copyAsk(*ask, app);
  }
}

void EngineCopier::copyAsk(const Ask& original, App& app) {
  Ask& ask = *(app.asks[original.request->key] = std::make_shared<Ask>());
  ask.request = original.request;
  ask.owner = &copy_.queues_->shareOf(app, copy_.partitions_[original.owner->partition->number]);
  ask.count = original.count;
  ask.relax = original.relax;
  const auto findNode = [&](const std::string& name) { return copy_.ledger_.findNode(name); };
  const auto findRack = [&](const std::string& name) { return copy_.ledger_.findRack(name); };
  copyPreferences(original, &Ask::hosts, &Ask::untriedHosts, findNode, ask);
  copyPreferences(original, &Ask::racks, &Ask::untriedRacks, findRack, ask);
  updateWaiting(ask);
  ask.askedAt = original.askedAt;
  ask.localityWaitSince = original.localityWaitSince;
  ask.roundsBefore = original.roundsBefore;
  ask.searchFailedAt = original.searchFailedAt;
  ask.searchBackoff = original.searchBackoff;
  ask.searchCovers = original.searchCovers;
  ask.searchRulesOut = original.searchRulesOut;
  ask.whyNoVictims = original.whyNoVictims;
  ask.reservingSince = original.reservingSince;
  ask.whyNoneFromUsers = original.whyNoneFromUsers;
}

void EngineCopier::copyContainers(const Node& original) {
  Node& node = *copy_.ledger_.findNode(original.name);
  for (const Allocation* each : original.allocations) {
    AppShare& owner = copy_.queues_->shareOf(*copy_.apps_.at(each->id.app.number),
                                             copy_.partitions_[each->owner->partition->number]);
    Allocation& allocation =
        copy_.ledger_.allocate(each->id, node, owner, each->request, each->borrowed, each->gpuMask);
    allocation.groupLocation = each->groupLocation;
    allocation.startedAt = each->startedAt;
    allocation.endsBy = each->endsBy;
    allocation.exempt = each->exempt;
  }
  for (const Allocation* each : original.victims) {
    Allocation& victim = *copy_.ledger_.find(each->id);
    copy_.ledger_.markVictim(victim, each->killAt, {});
    victim.victimForMax = each->victimForMax;
    Ledger::markWarned(victim);
    if (each->preemption == PreemptionState::kKilled) {
      copy_.ledger_.markKilled(victim);
    }
  }
}

void EngineCopier::copyHold(const Hold& original) {
  Hold& hold = Ledger::beginHold(copyOf(*original.ask), original.kind);
  hold.reviewAt = original.reviewAt;
  hold.forEmptyQueue = original.forEmptyQueue;
  hold.queueUsedAtClaim = original.queueUsedAtClaim;
  hold.queueIdealAtClaim = original.queueIdealAtClaim;
  hold.victimsForMax = original.victimsForMax;
  hold.betweenUsers = original.betweenUsers;
  hold.recallsLoans = original.recallsLoans;
  for (const auto& [node, count] : original.parts) {
    Ledger::addToHold(hold, *copy_.ledger_.findNode(node->name), count);
  }
  copy_.ledger_.confirm(hold);
}

Engine::Engine(const Engine& original, Listener& listener)
    : Engine(original.policy().settings(), original.epoch_, listener) {
  EngineCopier(*this).run(original);
}

}  // namespace heddle::scheduler
