#include "actors/scheduler/placement/placer.hpp"

#include "actors/scheduler/placement/asks.hpp"
#include "actors/scheduler/placement/calendar/zone_search.hpp"
#include "actors/scheduler/placement/gang_waking.hpp"
#include "actors/scheduler/placement/seats.hpp"
#include "actors/scheduler/placement/yielding.hpp"
#include "actors/scheduler/queues/accounting.hpp"
#include "actors/scheduler/queues/blocking.hpp"
#include "actors/scheduler/queues/caps.hpp"
#include "actors/scheduler/queues/cohorts.hpp"
#include "actors/scheduler/queues/ranking.hpp"
#include "actors/scheduler/state/node_gpus.hpp"
#include "actors/scheduler/state/prefetch_rows.hpp"

namespace heddle::scheduler {
namespace {

void takeOne(absl::btree_map<uint32_t, Ask::Preference>& locations, uint32_t number) {
  if (const auto found = locations.find(number);
      found != locations.end() && --found->second.count == 0) {
    locations.erase(found);
  }
}

Hold* readyHoldOn(const Node& node) {
  const auto ready = std::ranges::find_if(node.holds, [](const Hold* hold) {
    return isReady(*hold) && !(hold->isClaim() && checkLimits(*hold->ask));
  });
  return ready == node.holds.end() ? nullptr : *ready;
}

// Whether an ask that is about to get a container elsewhere is still due all that it has claimed.
// If the container only replaces one that ended, dropping a claim would restart its victims' grace.
bool keepsClaims(const Ask& ask) {
  const Hold& last = *ask.holds.back();
  const QueueShare& leaf = leafOf(ask);
  const Vector& need = ask.request->need;
  const Vector after = leaf.used.without(leaf.reserved).plus(leaf.claimed).plus(need);
  bool keeps = last.isClaim() && !passesCap(ask, 1) &&
               (last.recallsLoans ||
                last.betweenUsers ||  // The next round drops it, if its user has enough by then.
                leaf.partition->dominantShare(after.without(last.queueIdealAtClaim)) == 0) &&
               !isOverUserLimit(*ask.owner->user, Vector().plus(need, std::ssize(ask.holds)));
  for (const QueueShare* level = &leaf; keeps && level != nullptr; level = level->parent) {
    keeps =
        !level->capped ||
        need.fitsBeside(level->used.without(level->victimUse).plus(level->claimed), 1, level->max);
  }
  return keeps;
}

}  // namespace

void Placer::run(std::deque<Partition>& partitions, wire::Policy::Reader policy, Millis now) {
  policy_ = policy;
  now_ = now;
  retryDueAsks();
  if (heldSpaceOverdue_ && listener_.acceptsPlacements()) {
    catchingUp_ = true;
    useHeldSpace(partitions);
    catchingUp_ = false;
  }
  if (wasCutShort_) {
    nodeRun_.emplace();
  }
  for (bool again = true; again;) {
    serveHolds();
    again = false;
    for (Partition& partition : partitions) {
      while (listener_.acceptsPlacements() && takeNextTurn(partition)) {
        serveHolds();
        again = true;
      }
    }
  }
  nodeRun_.reset();
  wasCutShort_ = !listener_.acceptsPlacements();
}

bool Placer::takeNextTurn(Partition& partition) {
  if (partition.waitingGangs > 0) {
    wakeGangs(partition);
  }
  Ask* ask = nextAsk(partition);
  if (ask == nullptr) {
    return false;
  }
  ++partition.steps;
  if (ask->request->gang) {
    takeTurnOfGang(*ask);
  } else {
    takeTurn(*ask);
  }
  return true;
}

void Placer::takeTurnOfGang(Ask& gang) {
  const auto kept = gang.shared_from_this();  // Once it is placed, it may be deleted.
  UserShare& user = *gang.owner->user;
  const bool wasWoken = user.backlog.wokenGang == &gang;
  const bool isTried = !gang.blocked;
  if (wasWoken) {
    user.backlog.wokenGang = nullptr;
  }
  takeTurn(gang);
  if (gang.slot && gang.blocked && sleepsWhenBlocked(gang)) {
    gang.mayReserve = false;
    rerank(gang);
    if (isTried) {
      noteFailure(gang);
    }
  }
  if (wasWoken && gang.slot && !gang.blocked) {
    user.backlog.wokenGang = &gang;  // Its user is at their limit, so its turn is still to come.
  } else if (wasWoken) {
    wakeNextGang(user);
  }
}

void Placer::useHeldSpace(std::deque<Partition>& partitions) {
  for (Partition& partition : partitions) {
    if (listener_.acceptsPlacements()) {
      retryHolders(partition);
      backfill(partition);
      placeRestartedMasters(partition);
    }
  }
  heldSpaceOverdue_ = !listener_.acceptsPlacements();
}

bool Placer::isRested(const std::deque<Partition>& partitions) const {
  return now_ >= nextLending_ && std::ranges::all_of(partitions, [&](const Partition& partition) {
           return now_ >= partition.nextBackfill;
         });
}

ContainerId Placer::nextIdOf(const App& app) const {
  return {app.id, app.attempt,
          uint64_t{epoch_} << ContainerId::kSequenceBits | (app.containersGranted + 1)};
}

void Placer::retryDueAsks() {
  while (!retryTimes_.empty() && retryTimes_.begin()->first <= now_) {
    if (const auto ask = retryTimes_.extract(retryTimes_.begin()).mapped().lock()) {
      ask->retryAt = kNever;
      unblock(*ask);
    }
  }
}

void Placer::serveHolds() {
  for (ledger_.reconcileVictims(); ledger_.hasNodesToRecheck(); ledger_.reconcileVictims()) {
    for (Node* node : ledger_.takeNodesToRecheck()) {
      Hold* ready = readyHoldOn(*node);
      // If all of another queue's tasks end at once, its next ones still go first.
      if (ready != nullptr && !ready->isClaim() && Yielding(policy_, now_).yieldsToQueues(*ready)) {
        backfill(*node->partition);
        ready = readyHoldOn(*node);
      }
      // Serving a hold marks its node for another check, which finds any other that is ready.
      if (ready != nullptr && listener_.acceptsPlacements()) {
        serve(*ready);
      } else if (ready != nullptr) {
        heldSpaceOverdue_ = true;
      }
    }
  }
}

void Placer::serve(Hold& hold) {
  Ask& ask = *hold.ask;
  std::vector<Node*> nodes;
  for (const auto& [node, count] : hold.parts) {
    nodes.insert(nodes.end(), count, node);
  }
  const bool exempt = hold.forEmptyQueue;
  const bool allowed = !checkLimits(ask);
  ledger_.drop(hold);
  if (allowed) {
    place(ask, nodes, exempt);
  }
}

// Each turn places, reserves or blocks something, so a run always ends.
void Placer::takeTurn(Ask& ask) {
  if (const Obstacle limit = checkLimits(ask)) {
    blockBehind(ask, limit);
    return;
  }
  Partition& partition = *ask.owner->partition;
  if (!ask.blocked && (partition.blockedByRoom.sizes & ask.sizeBit) == 0) {
    if (tryToPlace(ask)) {
      return;
    }
    blockBehind(ask, obstacleTo(ask));
  }
  considerReserving(ask);
}

void Placer::retryHolders(Partition& partition) {
  std::vector<std::shared_ptr<Ask>> holders;
  for (const auto* holds : {&partition.claims, &partition.reservations}) {
    for (const Hold& hold : *holds) {
      holders.push_back(hold.ask->shared_from_this());
      ledger_.markForRecheck(hold);
    }
  }
  serveHolds();
  for (const auto& ask : holders) {
    if (ask->holds.empty() || !listener_.acceptsPlacements()) {
      continue;
    }
    if (!checkLimits(*ask)) {
      tryToPlace(*ask);
    } else if (Hold* reservation = reservationOf(*ask)) {
      ledger_.drop(*reservation);  // A limit would keep it from using the space.
    }
  }
}

bool Placer::tryToPlace(Ask& ask) {
  if (ask.request->gang) {
    return tryGang(ask, ask.holds);
  }
  ledger_.allocations().prefetchEntry(nextIdOf(*ask.owner->app));
  // A reservation counts in its group, and must not rule out the nodes that would make it needless.
  const bool ignoresOwn = ask.request->group && reservationOf(ask) != nullptr;
  Node* node = nullptr;
  {
    const IgnoredHolds own(std::span(ask.holds).first(ignoresOwn ? 1 : 0));
    node = chooseNode(ask);
  }
  if (node != nullptr) {
    if (!ask.holds.empty() && !keepsClaims(ask)) {
      ledger_.drop(*ask.holds.back());  // It has found room elsewhere.
    }
    place(ask, {&node, 1});
  }
  return node != nullptr;
}

Node* Placer::chooseNode(Ask& ask) {
  Node* node = nodeRun_ ? nodeRun_->extend(ask) : nullptr;
  if (node == nullptr) {
    node = findNode(ask, localityWaitsOf(ask, policy_), now_);
    if (nodeRun_) {
      nodeRun_->begin(ask, node);
    }
  }
  return node;
}

bool Placer::tryGang(Ask& ask, std::span<Hold* const> usable) {
  Partition& partition = *ask.owner->partition;
  if (!ask.request->need.fitsBeside({}, ask.count, unusedIn(partition))) {
    return false;
  }
  const Shape shape = shapeOf(ask);
  int64_t seats = seatsIn(Space::kFree, partition, shape, ask.count);
  for (const Hold* hold : usable) {
    seats += idleSeatsOf(*hold, shape);
  }
  if (seats < ask.count) {
    return false;
  }
  std::vector<Node*> nodes;
  {
    const IgnoredHolds ignored(usable);
    nodes = findNodes(ask, ask.count, ledger_);
  }
  if (std::ssize(nodes) < ask.count) {
    return false;
  }
  ledger_.dropHolds(ask);
  place(ask, nodes);
  return true;
}

Obstacle Placer::obstacleTo(const Ask& ask) const {
  if (ask.request->gang || !hasRoomBesideEntries(ask)) {
    return {Cause::kNoRoom};
  }
  const LocalityWaits waits = localityWaitsOf(ask, policy_);
  const Millis until = now_ < waits.racksFrom ? waits.racksFrom : waits.anywhereFrom;
  const bool mayGoFurther =
      ask.relax ||
      (now_ < waits.racksFrom &&
       std::ranges::any_of(ask.racks, [](const auto& rack) { return rack.second.relax; }));
  if (now_ < until && mayGoFurther) {
    return {Cause::kLocalityWait, nullptr, 0, static_cast<double>(until - now_)};
  }
  return {Cause::kConstraints};
}

void Placer::blockBehind(Ask& ask, const Obstacle& obstacle) {
  Partition& partition = *ask.owner->partition;
  const bool limited = obstacle.cause == Cause::kQueueMax || obstacle.cause == Cause::kUserLimit ||
                       obstacle.cause == Cause::kUserCap;
  if (Hold* reservation = reservationOf(ask); limited && reservation != nullptr) {
    ledger_.drop(*reservation);
  }
  if (obstacle.cause == Cause::kUserLimit) {
    blockUser(*ask.owner->user);
  } else if (obstacle.cause == Cause::kUserCap) {
    blockByCap(ask);
  } else if (obstacle.cause == Cause::kQueueMax) {
    QueueShare& share = *obstacle.queue->shares[partition.number];
    ask.mayReserve = ask.mayReserve && ask.sizeBit != kOtherSizes;
    share.blockedByMax.sizes |= ask.mayReserve ? kMayReserve : 0;
    block(share.blockedByMax, ask);
    rerank(share);
  } else if (obstacle.cause == Cause::kNoRoom) {
    block(partition.blockedByRoom, ask);
  } else if (obstacle.cause == Cause::kConstraints) {
    // An ask that may run only where it names is already watching those locations.
    if (ask.relax) {
      addToWaitList(partition.blockedByRoom.asks, ask);
    }
    ask.blocked = true;
    rerank(ask);
  } else {
    ask.blocked = true;
    ask.mayReserve = false;
    rerank(ask);
    if (const Millis when = now_ + static_cast<Millis>(obstacle.limit); when < ask.retryAt) {
      retryTimes_.emplace(ask.retryAt = when, ask.weak_from_this());
    }
  }
}

// The first ask of a leaf to find no room gets a reservation.
void Placer::considerReserving(Ask& ask) {
  Partition& partition = *ask.owner->partition;
  if (!ask.mayReserve || leafOf(ask).hasReserved ||
      (partition.blockedByRoom.sizes & kMayReserve) != 0) {
    return;
  }
  if (!isOpenToReservations(partition)) {
    partition.blockedByRoom.sizes |= kMayReserve;
  } else if (!ask.holds.empty() || isReservingFutile(ask) ||
             (!ask.relax && partition.pinnedReservations >= mostReservationsIn(partition)) ||
             !reserveFor(ask)) {
    ask.mayReserve = false;
    if (!sleepsWhenBlocked(ask)) {
      addToWaitList(isReservingFutile(ask) ? leafOf(ask).futileAsks : partition.unreservable, ask);
    }
    rerank(ask);
  }
}

bool Placer::reserveFor(Ask& ask) {
  const bool reserved = (!ask.request->gang || seatsIn(Space::kReservable, *ask.owner->partition,
                                                       shapeOf(ask), ask.count) >= ask.count) &&
                        reserve(ask, ledger_);
  if (reserved) {
    ask.reservingSince = std::min(ask.reservingSince, now_);
  }
  return reserved;
}

void Placer::place(Ask& ask, std::span<Node* const> nodes, bool exempt) {
  App& app = *ask.owner->app;
  const auto gangSize = static_cast<uint32_t>(ask.request->gang ? nodes.size() : 0);
  uint32_t rank = 0;
  app.askEntries -= ask.entries();
  for (Node* node : nodes) {
    prefetchAround(*node);
    ask.localityWaitSince = ask.hosts.contains(node->number) ? now_ : ask.localityWaitSince;
    // A container is taken off the ask's counts for its node, for its rack and in total.
    takeOne(ask.hosts, node->number);
    takeOne(ask.racks, node->rack->number);
    --ask.count;
    updateWaiting(ask);  // First, so that an empty ask is not ranked again for nothing.
    if (const auto& grows = ask.request->grows) {
      Allocation& grown = *ledger_.find(*grows);
      ledger_.resize(grown, grown.request->size + ask.request->size);
      grown.exempt = false;  // Or it could grow into idle space, and never give that back.
      listener_.onGrown(grown, ask.request->key.requestId);
      continue;
    }
    const ContainerId id = nextIdOf(app);
    ++app.containersGranted;
    Allocation& allocation = ledger_.allocate(id, *node, *ask.owner, ask.request,
                                              node->partition != ask.owner->partition);
    allocation.startedAt = now_;
    allocation.endsBy = ask.owner->app->endOfRun(now_, ask.request->timeLimitMs);
    allocation.exempt = exempt;
    listener_.onPlaced({allocation, gangSize, gangSize > 0 ? rank++ : 0, now_ - ask.askedAt});
  }
  app.askEntries += ask.entries();
  noteLocalityWait(ask);
  while (std::ssize(ask.holds) > ask.count) {
    ledger_.drop(*ask.holds.back());
  }
  ask.reservingSince = reservationOf(ask) == nullptr ? kNever : now_;
  if (ask.blocked || !ask.mayReserve) {
    retryLocations(ask);
  }
  updateOrDelete(ask);
}

void Placer::placeRestartedMasters(Partition& partition) {
  std::vector<std::shared_ptr<Ask>> candidates;
  for (const auto& [number, ask] : partition.restartedMasters) {
    if (!ask->owner->app->allocations.empty() && !checkLimits(*ask)) {
      candidates.push_back(ask->shared_from_this());
    }
  }
  for (const auto& ask : candidates) {
    Node* chosen = nullptr;
    for (const Hold& hold : partition.reservations) {
      for (const auto& [node, count] : hold.parts) {
        chosen = fitsUnused(*ask->request, *node) && accepts(*ask, *node) ? node : chosen;
      }
    }
    if (chosen != nullptr && !checkLimits(*ask) && listener_.acceptsPlacements()) {
      ledger_.dropHolds(*ask);
      place(*ask, {&chosen, 1});
    }
  }
}

}  // namespace heddle::scheduler
