#include "actors/scheduler/placement/placer.hpp"

#include "actors/scheduler/index/prefetch.hpp"
#include "actors/scheduler/queues/ranking.hpp"

namespace heddle::scheduler {
namespace {

constexpr size_t kNodesPerReservation = 20;
constexpr size_t kBackfillCandidates = 100;

void takeOne(absl::btree_map<uint32_t, Ask::Wanted>& places, uint32_t number) {
  if (const auto found = places.find(number); found != places.end() && --found->second.count == 0) {
    places.erase(found);
  }
}

// Whether an ask that is about to get a container elsewhere is still due all that it has claimed.
// One that only replaces a container which has ended must not begin its victims' grace again.
bool keepsClaims(const Ask& ask) {
  const Hold& last = *ask.holds.back();
  const Share& leaf = leafOf(ask);
  const Vector& need = ask.request->need;
  const Vector after = leaf.used.without(leaf.reserved).plus(leaf.claimed).plus(need);
  bool keeps = last.preempts && leaf.partition->measure(after.without(last.queueDue)) == 0 &&
               !isOverUserLimit(*ask.owner->user, Vector().plus(need, std::ssize(ask.holds)));
  for (const Share* level = &leaf; keeps && level != nullptr; level = level->parent) {
    keeps =
        !level->capped ||
        need.fitsBeside(level->used.without(level->leaving).plus(level->claimed), 1, level->max);
  }
  return keeps;
}

}  // namespace

void Placer::run(std::deque<Partition>& partitions, wire::Policy::Reader policy, Millis now) {
  policy_ = policy;
  now_ = now;
  ringAlarms();
  for (bool again = true; again;) {
    serveHolds();
    again = false;
    for (Partition& partition : partitions) {
      while (Ask* ask = listener_.takesMore() ? nextAsk(partition) : nullptr) {
        takeTurn(*ask);
        serveHolds();
        again = true;
      }
    }
  }
}

ContainerId Placer::nextIdOf(const App& app) const {
  return {app.id, app.attempt,
          uint64_t{epoch_} << ContainerId::kSequenceBits | (app.containersGranted + 1)};
}

void Placer::ringAlarms() {
  while (!alarms_.empty() && alarms_.begin()->first <= now_) {
    if (const auto ask = alarms_.extract(alarms_.begin()).mapped().lock()) {
      ask->alarm = kNever;
      wake(*ask);
    }
  }
}

void Placer::serveHolds() {
  for (ledger_.reconcileVictims(); ledger_.isStirred(); ledger_.reconcileVictims()) {
    for (Node* node : ledger_.takeStirred()) {
      // Serving one stirs the node again, so the rest get their chance.
      if (const auto ready = std::ranges::find_if(
              node->holds,
              [](const Hold* hold) {
                return isReady(*hold) && !(hold->preempts && checkLimits(*hold->ask));
              });
          ready != node->holds.end()) {
        serve(**ready);
      }
    }
  }
}

void Placer::serve(Hold& hold) {
  Ask& ask = *hold.ask;
  std::vector<Node*> nodes;
  for (const auto& [node, count] : hold.seats) {
    nodes.insert(nodes.end(), count, node);
  }
  const bool spared = hold.forStarter;
  const bool allowed = !checkLimits(ask);
  ledger_.drop(hold);
  if (allowed) {
    place(ask, nodes, spared);
  }
}

// Each turn places something, reserves something or sets something aside, so a run comes to an end.
void Placer::takeTurn(Ask& ask) {
  if (const Verdict limit = checkLimits(ask)) {
    setAside(ask, limit);
    return;
  }
  Partition& partition = *ask.owner->partition;
  if (!ask.asleep && (partition.room.closed & ask.shape) == 0) {
    if (tryToPlace(ask)) {
      return;
    }
    setAside(ask, obstacleTo(ask));
  }
  considerReserving(ask);
}

void Placer::retryHolders(Partition& partition) {
  std::vector<std::shared_ptr<Ask>> holders;
  for (const auto* holds : {&partition.claims, &partition.reservations}) {
    for (const Hold& hold : *holds) {
      holders.push_back(hold.ask->shared_from_this());
      ledger_.stir(hold);
    }
  }
  serveHolds();
  for (const auto& ask : holders) {
    if (ask->holds.empty()) {
      continue;
    }
    if (!checkLimits(*ask)) {
      tryToPlace(*ask);
    } else if (Hold* reservation = reservationOf(*ask)) {
      ledger_.drop(*reservation);  // It could not use the space.
    }
  }
}

bool Placer::tryToPlace(Ask& ask) {
  if (ask.request->gang) {
    return tryGang(ask, ask.holds);
  }
  ledger_.allocations().prefetchEntry(nextIdOf(*ask.owner->app));
  // A reservation counts in its group, and must not rule out the nodes that would make it needless.
  const Hold* grouped = ask.request->group ? reservationOf(ask) : nullptr;
  if (grouped != nullptr) {
    Ledger::lift(*grouped, true);
  }
  Node* node = findNode(ask, patienceOf(ask, policy_), now_);
  if (grouped != nullptr) {
    Ledger::lift(*grouped, false);
  }
  if (node != nullptr) {
    if (!ask.holds.empty() && !keepsClaims(ask)) {
      ledger_.drop(*ask.holds.back());  // It has found room elsewhere.
    }
    place(ask, {&node, 1});
  }
  return node != nullptr;
}

bool Placer::tryGang(Ask& ask, std::span<Hold* const> usable) {
  const Partition& partition = *ask.owner->partition;
  Vector room = partition.root->max.plus(partition.root->reserved).without(partition.root->used);
  if (!ask.request->need.fitsBeside({}, ask.count, room)) {
    return false;
  }
  for (const Hold* hold : usable) {
    Ledger::lift(*hold, true);
  }
  const auto nodes = findNodes(ask, ask.count, ledger_);
  for (const Hold* hold : usable) {
    Ledger::lift(*hold, false);
  }
  if (std::ssize(nodes) < ask.count) {
    return false;
  }
  ledger_.dropHolds(ask);
  place(ask, nodes);
  return true;
}

Verdict Placer::obstacleTo(const Ask& ask) const {
  if (ask.request->gang || !ask.owner->partition->pool.space.hasRoomFor(ask.request->need)) {
    return {Cause::kNoRoom};
  }
  const Patience patience = patienceOf(ask, policy_);
  const Millis until = now_ < patience.racksFrom ? patience.racksFrom : patience.anywhereFrom;
  const bool mayGoFurther =
      ask.relax ||
      (now_ < patience.racksFrom &&
       std::ranges::any_of(ask.racks, [](const auto& rack) { return rack.second.relax; }));
  if (now_ < until && mayGoFurther) {
    return {Cause::kLocalityWait, nullptr, 0, static_cast<double>(until - now_)};
  }
  return {Cause::kConstraints};
}

void Placer::setAside(Ask& ask, const Verdict& verdict) {
  Partition& partition = *ask.owner->partition;
  const bool limited = verdict.cause == Cause::kQueueMax || verdict.cause == Cause::kUserLimit;
  if (Hold* reservation = reservationOf(ask); limited && reservation != nullptr) {
    ledger_.drop(*reservation);
  }
  if (verdict.cause == Cause::kUserLimit) {
    blockUser(*ask.owner->user);
  } else if (verdict.cause == Cause::kQueueMax) {
    Share& share = *verdict.queue->shares[partition.number];
    ask.mayReserve = ask.mayReserve && ask.shape != kOtherShapes && !ask.request->gang;
    share.gate.closed |= ask.mayReserve ? kMayReserve : 0;
    block(share.gate, ask);
    refresh(share);
  } else if (verdict.cause == Cause::kNoRoom) {
    block(partition.room, ask);
  } else if (verdict.cause == Cause::kConstraints) {
    // If it may go only where it has named, it is already watching those places.
    ask.asleep = true;
    ask.relax ? sleepIn(partition.room.sleepers, ask) : refresh(ask);
  } else {
    ask.asleep = true;
    ask.mayReserve = false;
    refresh(ask);
    if (const Millis when = now_ + static_cast<Millis>(verdict.limit); when < ask.alarm) {
      alarms_.emplace(ask.alarm = when, ask.weak_from_this());
    }
  }
}

// A queue's first ask to find no room gets a reservation, but only while there are scraps of free
// space for smaller work to take. In a cluster that is simply full, order alone is fair.
void Placer::considerReserving(Ask& ask) {
  Partition& partition = *ask.owner->partition;
  if (!ask.mayReserve || leafOf(ask).hasReserved || (partition.room.closed & kMayReserve) != 0) {
    return;
  }
  const auto most =
      std::max<ptrdiff_t>(2, static_cast<ptrdiff_t>(partition.nodes / kNodesPerReservation));
  const ptrdiff_t tied = partition.tiedReservations;
  if (std::ssize(partition.reservations) - tied >= most ||
      !partition.pool.space.hasRoomFor({1, static_cast<int64_t>(partition.smallest)})) {
    partition.room.closed |= kMayReserve;
  } else if (!ask.holds.empty() || ask.reservesInVain || (!ask.relax && tied >= most) ||
             !reserve(ask, ledger_)) {
    ask.mayReserve = false;
    watchFrom(partition.unreservable, ask);
    refresh(ask);
  }
}

void Placer::place(Ask& ask, std::span<Node* const> nodes, bool spared) {
  App& app = *ask.owner->app;
  const auto gangSize = static_cast<uint32_t>(ask.request->gang ? nodes.size() : 0);
  uint32_t rank = 0;
  app.askEntries -= ask.entries();
  for (Node* node : nodes) {
    prefetchAround(*node);
    ask.since = ask.hosts.contains(node->number) ? now_ : ask.since;
    const ContainerId id = nextIdOf(app);
    ++app.containersGranted;
    // A grant counts at its own level and at each wider one.
    takeOne(ask.hosts, node->number);
    takeOne(ask.racks, node->rack->number);
    --ask.count;
    enterOrLeave(ask);  // First, so that a spent ask is not ranked again for nothing.
    Allocation& allocation = ledger_.allocate(id, *node, *ask.owner, ask.request);
    allocation.startedAt = now_;
    allocation.endsBy = ask.request->timeLimit > 0 ? now_ + ask.request->timeLimit : kNever;
    allocation.spared = spared;
    listener_.onPlaced({allocation, gangSize, gangSize > 0 ? rank++ : 0, now_ - ask.askedAt});
  }
  app.askEntries += ask.entries();
  while (std::ssize(ask.holds) > ask.count) {
    ledger_.drop(*ask.holds.back());
  }
  if (ask.asleep || !ask.mayReserve) {
    retryPlaces(ask);
  }
  tidy(ask);
}

void Placer::tidy(Ask& ask) {
  enterOrLeave(ask);
  // A few spent asks are kept, since most applications soon ask for the same again.
  constexpr size_t kAsksKept = 4;
  if (ask.entries() == 0 && ask.owner->app->asks.size() > kAsksKept) {
    ask.owner->app->asks.erase(AskKey(ask.request->key));
  }
}

void Placer::backfill(Partition& partition) {
  if (partition.timeLimited.empty()) {
    return;
  }
  std::vector<std::pair<Hold*, Millis>> gaps;
  for (Hold& hold : partition.reservations) {
    if (const Millis gap = backfillGap(hold, now_); gap > 0) {
      gaps.emplace_back(&hold, gap);
    }
  }
  std::vector<std::shared_ptr<Ask>> candidates;
  for (auto entry = partition.timeLimited.begin();
       !gaps.empty() && entry != partition.timeLimited.end() &&
       candidates.size() < kBackfillCandidates;
       ++entry) {
    // Placing one that has holds could drop them, and `gaps` points at them.
    if (entry->second->holds.empty() && !entry->second->request->forMaster) {
      candidates.push_back(entry->second->shared_from_this());
    }
  }
  for (const auto& ask : candidates) {
    std::vector<Hold*> usable;
    for (const auto& [hold, length] : gaps) {
      if (ask->request->timeLimit <= length) {
        usable.push_back(hold);
      }
    }
    fillGaps(*ask, usable);
  }
}

void Placer::fillGaps(Ask& ask, std::span<Hold* const> usable) {
  if (ask.request->gang) {
    if (!usable.empty() && !checkLimits(ask)) {
      tryGang(ask, usable);
    }
    return;
  }
  const auto isUsable = [&](const Hold* hold) { return std::ranges::count(usable, hold) > 0; };
  for (const Hold* hold : usable) {
    for (const auto& [node, count] : hold->seats) {
      while (ask.count > 0 && ask.request->need.fitsIn(node->unused()) && accepts(ask, *node) &&
             std::ranges::all_of(node->holds, isUsable) && !checkLimits(ask)) {
        place(ask, {&node, 1});
      }
    }
  }
}

void Placer::admitLaterMasters(Partition& partition) {
  std::vector<std::shared_ptr<Ask>> candidates;
  for (const auto& [number, ask] : partition.laterMasters) {
    if (!ask->owner->app->allocations.empty() && !checkLimits(*ask)) {
      candidates.push_back(ask->shared_from_this());
    }
  }
  for (const auto& ask : candidates) {
    Node* chosen = nullptr;
    for (const Hold& hold : partition.reservations) {
      for (const auto& [node, count] : hold.seats) {
        chosen = ask->request->need.fitsIn(node->unused()) && accepts(*ask, *node) ? node : chosen;
      }
    }
    if (chosen != nullptr && !checkLimits(*ask)) {
      ledger_.dropHolds(*ask);
      place(*ask, {&chosen, 1});
    }
  }
}

}  // namespace heddle::scheduler
