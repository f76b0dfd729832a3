#include "actors/scheduler/placement/node_search.hpp"

#include "actors/scheduler/index/prefetch.hpp"
#include "actors/scheduler/queues/ranking.hpp"

namespace heddle::scheduler {
namespace {

bool suitsGroup(const Ask& ask, const Node& node) {
  const auto group = *ask.request->group;
  const auto& groups = ask.owner->app->groups;
  const auto places = groups.find(str(group.getName()));
  return places == groups.end() ||
         places->second.contains(group.getByRack() ? node.rack->number : node.number) !=
             group.getApart();
}

Node* findIn(const Pool& pool, const Ask& ask, const Vector& size) {
  const auto slot = pool.space.find(size, leafOf(ask).pack, [&](size_t index) {
    const Node& node = *pool.nodes[index];
    prefetchUpTo(&node, &node.masters);
    return accepts(ask, node);
  });
  return slot ? pool.nodes[*slot] : nullptr;
}

Node* findIn(const Rack& rack, const Ask& ask, const Vector& size) {
  const auto pool = rack.pools.find(ask.owner->partition->number);
  return pool == rack.pools.end() ? nullptr : findIn(pool->second, ask, size);
}

Node* findIn(Node& host, const Ask& ask, const Vector& size) {
  return size.fitsIn(host.free()) && accepts(ask, host) ? &host : nullptr;
}

template <class Where>
Node* tryUntried(Ask& ask, std::vector<Where*>& untried,
                 absl::btree_map<uint32_t, Ask::Wanted>& wanted) {
  for (; !untried.empty(); untried.pop_back()) {
    const auto entry = wanted.find(untried.back()->number);
    if (entry == wanted.end() || entry->second.watched) {
      continue;
    }
    if (Node* node = findIn(*untried.back(), ask, ask.request->need)) {
      return node;
    }
    entry->second.watched = true;
    watchFrom(untried.back()->watchers, ask);
  }
  return nullptr;
}

bool staysTogether(const Ask& ask, bool byRack) {
  const auto& group = ask.request->group;
  return group && !group->getApart() && group->getByRack() == byRack;
}

// The first of a gang decides where all must go, so it must go where all would fit.
Vector sizeToSeek(const Ask& ask, int64_t remaining) {
  return Vector().plus(ask.request->need,
                       ask.request->gang && staysTogether(ask, false) ? remaining : 1);
}

// Calls `attempt` with no rack or, for a gang that must share one, with each in turn until it
// succeeds.
template <class Attempt>
bool tryDomains(const Ask& ask, Ledger& ledger, const Attempt& attempt) {
  if (!ask.request->gang || !staysTogether(ask, true)) {
    return attempt(nullptr);
  }
  return std::ranges::any_of(ledger.racks(), [&](const Rack& rack) { return attempt(&rack); });
}

Node* findNearest(const Ask& ask, const Vector& size, const Rack* within) {
  for (const auto& [number, wanted] : ask.hosts) {
    Node& host = *static_cast<Node*>(wanted.place);
    if ((within == nullptr || host.rack == within) && findIn(host, ask, size) != nullptr) {
      return &host;
    }
  }
  if (within != nullptr) {
    return findIn(*within, ask, size);
  }
  for (const auto& [number, wanted] : ask.racks) {
    if (Node* node = findIn(*static_cast<const Rack*>(wanted.place), ask, size)) {
      return node;
    }
  }
  return ask.relax ? findIn(ask.owner->partition->pool, ask, size) : nullptr;
}

Node* findReservable(const Ask& ask, const Vector& size, const Rack* within) {
  const Partition& partition = *ask.owner->partition;
  const auto suits = [&](const Node& node) {
    return (within == nullptr || node.rack == within) && size.fitsIn(node.reservable()) &&
           accepts(ask, node);
  };
  for (const auto& [number, wanted] : ask.hosts) {
    if (auto* host = static_cast<Node*>(wanted.place); suits(*host)) {
      return host;
    }
  }
  // One of the roomiest nodes has least to wait for. Failing that, any that is large enough will
  // do.
  int looksLeft = 16;
  const auto roomy = partition.pool.space.find({1, 1}, false, [&](size_t slot) {
    return --looksLeft < 0 || suits(*partition.pool.nodes[slot]);
  });
  const auto slot =
      roomy && looksLeft >= 0 ? roomy : partition.reservable.find(size, false, [&](size_t index) {
        return suits(*partition.pool.nodes[index]);
      });
  return slot ? partition.pool.nodes[*slot] : nullptr;
}

}  // namespace

bool accepts(const Ask& ask, const Node& node) {
  const App& app = *ask.owner->app;
  if (node.partition != ask.owner->partition ||
      (!node.onlyUser.empty() && node.onlyUser != app.user) ||
      (!app.avoided.empty() &&
       (app.avoided.contains(node.name) || app.avoided.contains(node.rack->name))) ||
      (ask.request->group && !suitsGroup(ask, node))) {
    return false;
  }
  if (ask.hosts.contains(node.number)) {
    return true;
  }
  const auto rack = ask.racks.find(node.rack->number);
  return rack == ask.racks.end() ? ask.relax : rack->second.relax;
}

Patience patienceOf(const Ask& ask, wire::Policy::Reader policy) {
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
  return {ask.since + racksAfter, ask.since + anywhereAfter};
}

Node* findNode(Ask& ask, const Patience& patience, Millis now) {
  Node* node = tryUntried(ask, ask.untriedHosts, ask.hosts);
  if (node == nullptr && now >= patience.racksFrom) {
    node = tryUntried(ask, ask.untriedRacks, ask.racks);
  }
  if (node == nullptr && now >= patience.anywhereFrom && ask.relax) {
    node = findIn(ask.owner->partition->pool, ask, ask.request->need);
  }
  return node;
}

std::vector<Node*> findNodes(const Ask& ask, int64_t count, Ledger& ledger) {
  std::vector<Node*> most;
  tryDomains(ask, ledger, [&](const Rack* within) {
    std::vector<Node*> nodes;
    while (std::ssize(nodes) < count) {
      Node* node = findNearest(ask, sizeToSeek(ask, count - std::ssize(nodes)), within);
      if (node == nullptr) {
        break;
      }
      Ledger::pencilIn(ask, *nodes.emplace_back(node), 1);
    }
    for (Node* node : nodes) {
      Ledger::pencilIn(ask, *node, -1);
    }
    if (nodes.size() > most.size()) {
      most = std::move(nodes);
    }
    return std::ssize(most) == count;
  });
  return most;
}

bool reserve(Ask& ask, Ledger& ledger) {
  return tryDomains(ask, ledger, [&](const Rack* within) {
    Hold& hold = Ledger::beginHold(ask, false);
    while (hold.count < ask.batch()) {
      const int64_t remaining = ask.batch() - hold.count;
      Node* node = findReservable(ask, sizeToSeek(ask, remaining), within);
      if (node == nullptr) {
        ledger.abandon(hold);
        return false;
      }
      Ledger::addSeats(hold, *node,
                       ask.request->group->getApart()
                           ? 1
                           : std::min(remaining, ask.request->need.timesIn(node->reservable())));
    }
    ledger.confirm(hold);
    return true;
  });
}

bool isReady(const Hold& hold) {
  return std::ranges::all_of(hold.seats, [&](const Hold::Seats& seats) {
    Vector ahead;
    for (const Hold* other : seats.node->holds) {
      if (other == &hold) {
        break;
      }
      ahead.add(other->ask->request->need,
                std::ranges::find(other->seats, seats.node, &Hold::Seats::node)->count);
    }
    return hold.ask->request->need.fitsBeside(ahead, seats.count, seats.node->unused());
  });
}

Millis readyBy(const Hold& hold) {
  Millis latest = 0;
  for (const auto& [node, count] : hold.seats) {
    std::vector<Allocation*> soonestFirst = node->allocations;
    std::ranges::sort(soonestFirst, {}, &Allocation::endsBy);
    Vector used = node->used;
    for (const Allocation* allocation : soonestFirst) {
      if (!hold.ask->request->need.fitsBeside(used, count, node->capacity)) {
        used.add(allocation->request->need, -1);
        latest = std::max(latest, allocation->endsBy);
      }
    }
  }
  return latest;
}

Millis backfillGap(const Hold& hold, Millis now) {
  constexpr Millis kTimeToStop = 5000;  // What a container gets after its time limit.
  const Millis ready = readyBy(hold);
  return ready == kNever ? 0 : ready - now - kTimeToStop;
}

}  // namespace heddle::scheduler
