#include "actors/scheduler/placement/node_search.hpp"

#include "actors/policy/time_bounds.hpp"
#include "actors/scheduler/index/prefetch.hpp"
#include "actors/scheduler/placement/calendar/entry_rules.hpp"
#include "actors/scheduler/placement/calendar/zone_search.hpp"
#include "actors/scheduler/placement/groups.hpp"
#include "actors/scheduler/placement/yielding.hpp"
#include "actors/scheduler/queues/blocking.hpp"
#include "actors/scheduler/queues/cohorts.hpp"
#include "actors/scheduler/queues/limits.hpp"
#include "actors/scheduler/state/node_gpus.hpp"

namespace heddle::scheduler {
namespace {

// `size` may be that of several containers.
bool hasGpusFor(const Ask& ask, const Vector& size, const Node& node) {
  const Request& request = *ask.request;
  return request.gpus.milli == 0 || gpusFit(node, request.gpus, request.need.timesIn(size));
}

Node* findIn(Node& host, const Ask& ask, const Vector& size) {
  return size.fitsIn(host.free()) && hasGpusFor(ask, size, host) && accepts(ask, host) ? &host
                                                                                       : nullptr;
}

// A share joins others where it can, so that whole GPUs stay free. The tightest are tried first.
Node* findSharedGpu(const Ask& ask, const Vector& size) {
  const auto& shared = ask.owner->partition->sharedGpus;
  int triesLeft = 64;
  for (auto entry = shared.lower_bound({ask.request->gpus.milli, 0});
       entry != shared.end() && --triesLeft >= 0; ++entry) {
    if (Node& node = *entry->second;
        joinsAShare(node, ask.request->gpus) && findIn(node, ask, size) != nullptr) {
      return &node;
    }
  }
  return nullptr;
}

Node* findIn(const Pool& pool, const Ask& ask, const Vector& size) {
  const auto suits = [&](size_t index) {
    const Node& node = *pool.nodes[index];
    prefetchUpTo(&node, &node.masters);
    return hasGpusFor(ask, size, node) && accepts(ask, node);
  };
  const auto slot = pool.space.find(size, leafOf(ask).pack, suits, ask.request->features);
  return slot ? pool.nodes[*slot] : nullptr;
}

Node* findAnywhere(const Ask& ask, const Vector& size) {
  if (ask.request->gpus.isShare() && (ask.calendarKind & kHoldsAnEntry) == 0) {
    if (Node* node = findSharedGpu(ask, size)) {
      return node;
    }
  }
  if (const Partition& partition = *ask.owner->partition; partition.calendar == nullptr) {
    return findIn(partition.pool, ask, size);
  }
  return findInZones(ask, size, [&](const Node& node) {
    return hasGpusFor(ask, size, node) && meetsConstraints(ask, node);
  });
}

Node* findIn(const Rack& rack, const Ask& ask, const Vector& size) {
  const auto pool = rack.pools.find(ask.owner->partition->number);
  return pool == rack.pools.end() ? nullptr : findIn(pool->second, ask, size);
}

template <class Where>
Node* tryUntried(Ask& ask, std::vector<Where*>& untried,
                 absl::btree_map<uint32_t, Ask::Preference>& wanted) {
  for (; !untried.empty(); untried.pop_back()) {
    const auto entry = wanted.find(untried.back()->number);
    if (entry == wanted.end() || entry->second.watched) {
      continue;
    }
    if (Node* node = findIn(*untried.back(), ask, ask.request->need)) {
      return node;
    }
    entry->second.watched = true;
    addToWaitList(untried.back()->watchers, ask);
  }
  return nullptr;
}

bool staysTogether(const Ask& ask, bool byRack) {
  const auto& group = ask.request->group;
  return group && !group->getApart() && group->getByRack() == byRack;
}

// A gang that must share a node needs room for all of its remaining containers there.
Vector sizeToSeek(const Ask& ask, int64_t remaining) {
  return Vector().plus(ask.request->need,
                       ask.request->gang && staysTogether(ask, false) ? remaining : 1);
}

// For a gang that must share a rack, calls `attempt` with each rack until it succeeds. For any
// other ask, calls it once with null.
template <class Attempt>
bool tryEachRack(const Ask& ask, Ledger& ledger, const Attempt& attempt) {
  if (!ask.request->gang || !staysTogether(ask, true)) {
    return attempt(nullptr);
  }
  return std::ranges::any_of(ledger.racks(), [&](const Rack& rack) { return attempt(&rack); });
}

Node* findNearest(const Ask& ask, const Vector& size, const Rack* within) {
  for (const auto& [number, wanted] : ask.hosts) {
    Node& host = *static_cast<Node*>(wanted.location);
    if ((within == nullptr || host.rack == within) && findIn(host, ask, size) != nullptr) {
      return &host;
    }
  }
  if (within != nullptr) {
    return findIn(*within, ask, size);
  }
  for (const auto& [number, wanted] : ask.racks) {
    if (Node* node = findIn(*static_cast<const Rack*>(wanted.location), ask, size)) {
      return node;
    }
  }
  return ask.relax ? findAnywhere(ask, size) : nullptr;
}

Node* findReservable(const Ask& ask, const Vector& size, const Rack* within) {
  const Partition& partition = *ask.owner->partition;
  const auto suits = [&](const Node& node) {
    return (within == nullptr || node.rack == within) && size.fitsIn(node.reservable()) &&
           (ask.request->gpus.milli == 0 ||
            gpuSeatsBesideMasters(node, ask.request->gpus) >= ask.request->need.timesIn(size)) &&
           meetsConstraints(ask, node) && entriesAllow(HoldKind::kReservation, ask, node);
  };
  for (const auto& [number, wanted] : ask.hosts) {
    if (auto* host = static_cast<Node*>(wanted.location); suits(*host)) {
      return host;
    }
  }
  if (ask.calendarKind != 0) {
    return findUnbound(ask, suits);
  }
  // The roomiest nodes will be ready soonest, so a few of them are tried first. Failing that, any
  // node that is large enough will do.
  int triesLeft = 16;
  const auto roomy = partition.pool.space.find({1, 1}, false, [&](size_t slot) {
    return --triesLeft < 0 || suits(*partition.pool.nodes[slot]);
  });
  const auto suitsSlot = [&](size_t index) { return suits(*partition.pool.nodes[index]); };
  const auto slot = roomy && triesLeft >= 0
                        ? roomy
                        : partition.reservable.find(size, false, suitsSlot, ask.request->features);
  return slot ? partition.pool.nodes[*slot] : nullptr;
}

bool isPartReady(const Hold& hold, const Hold::Part& part) {
  Vector ahead;
  for (const Hold* other : part.node->holds) {
    if (other == &hold) {
      break;
    }
    ahead.add(other->ask->request->need,
              std::ranges::find(other->parts, part.node, &Hold::Part::node)->count);
  }
  return hold.ask->request->need.fitsBeside(ahead, part.count, part.node->unused()) &&
         gpusAreReady(hold, *part.node);
}

}  // namespace

bool accepts(const Ask& ask, const Node& node) {
  return meetsConstraints(ask, node) &&
         (!hasEntries(node) || entryInTheWay(ask, node, ask.request->need) == nullptr);
}

bool meetsConstraints(const Ask& ask, const Node& node) {
  return node.partition == ask.owner->partition && meetsConstraintsButLabel(ask, node);
}

bool meetsConstraintsButLabel(const Ask& ask, const Node& node) {
  const App& app = *ask.owner->app;
  if (!hasAll(node.features, ask.request->features) ||
      (!node.onlyUser.empty() && node.onlyUser != app.user) ||
      (!app.avoided.empty() && !ask.request->grows &&
       (app.avoided.contains(node.name) || app.avoided.contains(node.rack->name))) ||
      (ask.request->gpus.milli > 0 && gpuSeatsWhenEmpty(node, ask.request->gpus) == 0) ||
      (ask.request->group && !suitsGroup(ask, node))) {
    return false;
  }
  if (ask.hosts.contains(node.number)) {
    return true;
  }
  const auto rack = ask.racks.find(node.rack->number);
  return rack == ask.racks.end() ? ask.relax : rack->second.relax;
}

LocalityWaits localityWaitsOf(const Ask& ask, wire::Policy::Reader policy) {
  if (ask.hosts.empty() && ask.racks.empty()) {
    return {0, 0};
  }
  const auto locality = policy.getLocality();
  auto racksAfter = static_cast<Millis>(ask.hosts.empty() ? 0 : locality.getHostWaitMs());
  Millis anywhereAfter =
      racksAfter + static_cast<Millis>(ask.racks.empty() ? 0 : locality.getRackWaitMs());
  if (const int64_t hostOffers = locality.getHostOffers(); hostOffers >= 0) {
    // An offer is one node for one second.
    const auto nodes = static_cast<int64_t>(std::max<size_t>(1, ask.owner->partition->nodes));
    const auto named = static_cast<int64_t>(ask.hosts.size() + ask.racks.size());
    const int64_t rackOffers = locality.getRackOffers() >= 0
                                   ? hostOffers + locality.getRackOffers()
                                   : ask.count * std::min(named, nodes) / nodes;
    racksAfter = ask.hosts.empty() ? 0 : (std::min(hostOffers, nodes) + 1) * 1000 / nodes;
    anywhereAfter = std::max(racksAfter, (std::min(rackOffers, nodes) + 1) * 1000 / nodes);
  }
  return {ask.localityWaitSince + racksAfter, ask.localityWaitSince + anywhereAfter};
}

Millis longestLocalityWait(wire::Policy::Reader policy) {
  constexpr Millis kLongestByOffers = 2000;
  const auto locality = policy.getLocality();
  return locality.getHostOffers() >= 0
             ? kLongestByOffers
             : static_cast<Millis>(locality.getHostWaitMs() + locality.getRackWaitMs());
}

bool awaitsNearerNode(const Ask& ask, wire::Policy::Reader policy, Millis now) {
  const LocalityWaits waits = localityWaitsOf(ask, policy);
  return !ask.request->gang &&
         (ask.relax ? now < waits.anywhereFrom : !ask.racks.empty() && now < waits.racksFrom);
}

Node* findNode(Ask& ask, const LocalityWaits& waits, Millis now) {
  Node* node = tryUntried(ask, ask.untriedHosts, ask.hosts);
  if (node == nullptr && now >= waits.racksFrom) {
    node = tryUntried(ask, ask.untriedRacks, ask.racks);
  }
  if (node == nullptr && now >= waits.anywhereFrom && ask.relax) {
    node = findAnywhere(ask, ask.request->need);
  }
  return node;
}

std::vector<Node*> findNodes(const Ask& ask, int64_t count, Ledger& ledger) {
  std::vector<Node*> most;
  tryEachRack(ask, ledger, [&](const Rack* within) {
    std::vector<Node*> nodes;
    while (std::ssize(nodes) < count) {
      const Vector size = sizeToSeek(ask, count - std::ssize(nodes));
      const bool packs = ask.request->gpus.isShare() && !nodes.empty() && ask.hosts.empty();
      Node* node = packs ? findIn(*nodes.back(), ask, size) : nullptr;
      node = node != nullptr ? node : findNearest(ask, size, within);
      if (node == nullptr) {
        break;
      }
      Ledger::chargeTentatively(ask, *nodes.emplace_back(node), 1);
    }
    for (Node* node : nodes) {
      Ledger::chargeTentatively(ask, *node, -1);
    }
    if (nodes.size() > most.size()) {
      most = std::move(nodes);
    }
    return std::ssize(most) == count;
  });
  return most;
}

ptrdiff_t mostReservationsIn(const Partition& partition) {
  constexpr size_t kNodesPerReservation = 20;
  return std::max<ptrdiff_t>(2, static_cast<ptrdiff_t>(partition.nodes / kNodesPerReservation));
}

bool isOpenToReservations(const Partition& partition) {
  return std::ssize(partition.reservations) - partition.pinnedReservations <
             mostReservationsIn(partition) &&
         partition.pool.space.hasRoomFor({1, static_cast<int64_t>(partition.smallestMib)});
}

bool isReservingFutile(const Ask& ask) {
  const QueueShare& leaf = leafOf(ask);
  return leaf.futileAmount && hasSeenARound(ask) &&
         isReservingFutile(leaf, shapeOf(ask), ask.containersAtOnce());
}

bool standsForItsCohort(const Ask& ask, wire::Policy::Reader policy, Millis now) {
  return ask.holds.empty() && isPlain(ask) && now >= localityWaitsOf(ask, policy).anywhereFrom;
}

bool lacksOnlyItsTurn(const Ask& ask, Ledger& ledger) {
  return !checkLimits(ask) &&
         std::ssize(findNodes(ask, ask.containersAtOnce(), ledger)) == ask.containersAtOnce();
}

bool reserve(Ask& ask, Ledger& ledger) {
  // A growth cannot wait for the space that its own container takes.
  if (const auto& grows = ask.request->grows) {
    const Allocation& own = *ledger.find(*grows);
    if (!ask.request->need.fitsBeside(own.request->need, 1, own.node->reservable())) {
      return false;
    }
  }
  return tryEachRack(ask, ledger, [&](const Rack* within) {
    Hold& hold = Ledger::beginHold(ask, reservationKindFor(ask));
    while (hold.count < ask.containersAtOnce()) {
      const int64_t remaining = ask.containersAtOnce() - hold.count;
      Node* node = findReservable(ask, sizeToSeek(ask, remaining), within);
      if (node == nullptr) {
        ledger.drop(hold);
        return false;
      }
      Ledger::addToHold(hold, *node,
                        ask.request->group->getApart()
                            ? 1
                            : std::min({remaining, ask.request->need.timesIn(node->reservable()),
                                        gpuSeatsBesideMasters(*node, ask.request->gpus)}));
    }
    ledger.confirm(hold);
    return true;
  });
}

// The part that was not ready last time is asked first, so a gang's many parts are seldom all read.
bool isReady(const Hold& hold) {
  for (size_t left = hold.parts.size(); left > 0; --left) {
    if (!isPartReady(hold, hold.parts[hold.laggard])) {
      return false;
    }
    hold.laggard = (hold.laggard + 1) % hold.parts.size();
  }
  return entriesLeaveRoomFor(hold);
}

Millis readyBy(const Hold& hold, const Hold::Part& part) {
  if (part.node->allocations.empty()) {
    return 0;
  }
  std::vector<Allocation*> soonestFirst = part.node->allocations;
  std::ranges::sort(soonestFirst, {}, &Allocation::endsBy);
  Millis latest = 0;
  Vector used = part.node->used;
  const auto stays = [&](const Allocation& each) { return each.endsBy > latest; };
  for (const Allocation* allocation : soonestFirst) {
    if (!hold.ask->request->need.fitsBeside(used, part.count, part.node->capacity) ||
        gpuSeatsBeside(*part.node, hold.ask->request->gpus, stays) < part.count) {
      used.add(allocation->request->need, -1);
      latest = std::max(latest, allocation->endsBy);
    }
  }
  return latest;
}

Millis readyBy(const Hold& hold) {
  Millis latest = 0;
  for (const Hold::Part& part : hold.parts) {
    latest = latest == kNever ? kNever : std::max(latest, readyBy(hold, part));
  }
  return latest;
}

Millis backfillGap(const Hold& hold, wire::Policy::Reader policy, Millis now) {
  const Millis ready = readyBy(hold);
  return ready == kNever ? maxDelayOf(policy) : ready - now - kUsualGrace.count();
}

}  // namespace heddle::scheduler
