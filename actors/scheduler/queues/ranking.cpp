#include "actors/scheduler/queues/ranking.hpp"

#include <bit>
#include <utility>

#include "actors/scheduler/queues/limits.hpp"

namespace heddle::scheduler {
namespace {

constexpr int64_t kTierWidth = int64_t{1} << 33;  // Wider than any priority.

enum Tier : int64_t { kBelowMinShare, kBelowGuarantee, kNearGuarantee, kBorrowing, kUnguaranteed };

Shapes passing(const Share& share) {
  return ~(share.gate.closed | (share.hasReserved ? kMayReserve : 0));
}

void restateChildren(Share& parent) {
  for (Share* child : parent.staleChildren) {
    restateChildren(*child);
    const Shapes shapes =
        (child->children.front().shapes | child->users.front().shapes) & passing(*child);
    parent.children.set(child->slot, {shapes == 0 ? Rank() : rankOf(*child), shapes});
    child->stale = false;
  }
  parent.staleChildren.clear();
}

// Takes from the list each ask that `ready` agrees to, and those that are gone.
template <class Ready>
void rouse(Sleepers& sleepers, const Ready& ready) {
  std::erase_if(sleepers, [&](const std::weak_ptr<Ask>& sleeper) {
    const auto ask = sleeper.lock();
    return !ask || ready(*ask);
  });
}

void open(Gate& gate) {
  gate.closed = 0;
  for (const auto& sleeper : std::exchange(gate.sleepers, {})) {
    if (const auto ask = sleeper.lock()) {
      wake(*ask);
    }
  }
}

void unblockUsers(Share& leaf) {
  std::erase_if(leaf.blockedUsers, [](UserShare* user) {
    user->blocked = isOverUserLimit(*user, {});
    if (!user->blocked) {
      refresh(*user);
    }
    return !user->blocked;
  });
}

void countWaiting(UserShare& user, int64_t change) {
  const bool before = user.waitingAsks > 0;
  user.waitingAsks += change;
  if (before != (user.waitingAsks > 0)) {
    Share& leaf = *user.leaf;
    leaf.waitingUsers += change;
    leaf.waitingUsersWeight =
        leaf.waitingUsers == 0
            ? 0
            : leaf.waitingUsersWeight + (user.weight * static_cast<double>(change));
    leaf.waitingUsersUse.add(user.used, change);
    leaf.starvedSince = leaf.waitingUsers == 0 ? kNever : leaf.starvedSince;
    unblockUsers(leaf);
  }
}

void reopenQueues(Share& share) {
  open(share.gate);
  unblockUsers(share);
  for (Queue* child : share.queue->children) {
    reopenQueues(*child->shares[share.partition->number]);
  }
  refresh(share);
}

Shapes takeShape(Partition& partition, const Vector& size) {
  auto& shapes = partition.shapes;
  auto shape = std::ranges::find(shapes, size, &Partition::Shape::size);
  if (shape == shapes.end()) {
    shape = shapes.size() < kShapeBits
                ? shapes.emplace(shapes.end())
                : std::ranges::find(shapes, size_t{0}, &Partition::Shape::asks);
    if (shape == shapes.end()) {
      return kOtherShapes;
    }
    shape->size = size;
    // The bit may have been another shape's, and be closed for that one's reasons.
    if (const Shapes bit = Shapes{1} << (shape - shapes.begin());
        (partition.everClosed & bit) != 0) {
      reopenAll(partition);
    }
  }
  ++shape->asks;
  return Shapes{1} << (shape - shapes.begin());
}

template <class Untried>
void rouseWatchers(Place& place, const Vector& free,
                   absl::btree_map<uint32_t, Ask::Wanted> Ask::* wanted,
                   const Untried& markUntried) {
  rouse(place.watchers, [&](Ask& ask) {
    const auto entry = (ask.*wanted).find(place.number);
    if (entry == (ask.*wanted).end() || !entry->second.watched) {
      return true;
    }
    if (!ask.request->need.fitsIn(free)) {
      return false;
    }
    entry->second.watched = false;
    markUntried(ask);
    wake(ask);
    return true;
  });
}

}  // namespace

Ask* nextAsk(const Partition& partition) {
  restateChildren(*partition.root);
  Shapes open = ~partition.room.closed;
  const Share* share = partition.root;
  for (open &= passing(*share); share->children.front().shapes != 0; open &= passing(*share)) {
    share = share->children.first(open).member;
    if (share == nullptr) {
      return nullptr;
    }
  }
  // Users are a level only so that one at their limit can be set aside. Applications keep their
  // order.
  const UserShare* user =
      share->users
          .first(open, [&](const UserShare& candidate,
                           const Rank&) { return candidate.apps.first(open).rank; })
          .member;
  return user == nullptr ? nullptr : user->apps.first(open).member->asks.first(open).member;
}

double loadOf(const Vector& used, wire::Order order, const Partition& partition) {
  return order == wire::Order::FAIR ? static_cast<double>(used[kMemoryAxis])
                                    : partition.measure(used);
}

Rank rankOf(const Share& share) {
  const double load = loadOf(share.used, share.orderedBy, *share.partition);
  const double scale = share.orderedBy == wire::Order::FIFO ? share.guaranteed : share.weight;
  const auto rank = [&](Tier tier, double ratio) {
    return Rank{(tier * kTierWidth) - share.priority, ratio, share.tie};
  };
  if (load < share.minimum) {
    return rank(kBelowMinShare, load / share.minimum);
  }
  if (scale <= 0) {
    return rank(kUnguaranteed, load);
  }
  const bool borrows = load >= scale && share.orderedBy == wire::Order::FIFO;
  const Tier below = load <= share.owedUpTo ? kBelowGuarantee : kNearGuarantee;
  return rank(borrows ? kBorrowing : below, load / scale);
}

Rank rankOf(const AppShare& share) {
  const wire::Order order = share.user->leaf->order;
  return {-int64_t{share.app->priority},
          order == wire::Order::FIFO ? 0 : loadOf(share.used, order, *share.partition),
          share.app->id.number};
}

void refresh(Ask& ask) {
  if (ask.slot) {
    const AskKey& key = ask.request->key;
    ask.owner->asks.set(*ask.slot,
                        {{key.priority, 0, key.requestId},
                         (ask.asleep ? 0 : ask.shape) | (ask.mayReserve ? kMayReserve : 0)});
    refresh(*ask.owner);
  }
}

void refresh(AppShare& share) {
  const Shapes shapes = share.asks.front().shapes;
  share.user->apps.set(share.slot, {shapes == 0 ? Rank() : rankOf(share), shapes});
  refresh(*share.user);
}

void refresh(UserShare& user) {
  user.leaf->users.set(user.slot, user.blocked ? Line<UserShare>::Entry()
                                               : Line<UserShare>::Entry{user.apps.front().rank,
                                                                        user.apps.front().shapes});
  refresh(*user.leaf);
}

// Many changes pass through the same few queues, so these are ranked once, when a turn is next
// taken.
void refresh(Share& share) {
  for (Share* level = &share; level->parent != nullptr && !level->stale; level = level->parent) {
    level->stale = true;
    level->parent->staleChildren.push_back(level);
  }
}

void enterOrLeave(Ask& ask) {
  AppShare& owner = *ask.owner;
  const bool waits = ask.count > 0 && owner.app->running;
  if (waits == ask.slot.has_value()) {
    return;
  }
  Partition& partition = *owner.partition;
  const Request& request = *ask.request;
  const std::tuple turn{-int64_t{owner.app->priority}, owner.app->id.number, request.key.priority,
                        request.key.requestId};
  if (waits) {
    ask.shape = takeShape(partition, request.need);
    ask.slot = owner.asks.add(&ask);
    ask.asleep = false;
    ask.mayReserve = true;
    ask.reservesInVain = false;
    ask.unhelped = Unhelped::kUnknown;
    ask.rest = 0;
    if (request.timeLimit > 0) {
      partition.timeLimited.emplace(turn, &ask);
    }
    if (request.forMaster && owner.app->attempt > 1) {
      partition.laterMasters.emplace(owner.app->id.number, &ask);
    }
    refresh(ask);
  } else {
    if (request.forMaster) {
      partition.laterMasters.erase(owner.app->id.number);
    }
    if (ask.shape != kOtherShapes) {
      --partition.shapes[std::countr_zero(ask.shape)].asks;
    }
    owner.asks.remove(*std::exchange(ask.slot, std::nullopt));
    if (request.timeLimit > 0) {
      partition.timeLimited.erase(turn);
    }
    refresh(owner);
  }
  partition.waitingAsks += waits ? 1 : -1;
  countWaiting(*owner.user, waits ? 1 : -1);
}

void charge(AppShare& share, const Vector& amount, int64_t times) {
  UserShare& user = *share.user;
  share.used.add(amount, times);
  user.used.add(amount, times);
  if (user.waitingAsks > 0) {
    user.leaf->waitingUsersUse.add(amount, times);
  }
  for (Share* level = user.leaf; level != nullptr; level = level->parent) {
    level->used.add(amount, times);
    if (times < 0 && (level->gate.closed != 0 || !level->gate.sleepers.empty())) {
      open(level->gate);
    }
  }
  unblockUsers(*user.leaf);
  refresh(share);
}

void block(Gate& gate, Ask& ask) {
  if (ask.shape == kOtherShapes || ask.request->gang) {
    sleepIn(gate.sleepers, ask);
  } else {
    gate.closed |= ask.shape;
    ask.owner->partition->everClosed |= ask.shape;
  }
}

void sleepIn(Sleepers& sleepers, Ask& ask) {
  watchFrom(sleepers, ask);
  ask.asleep = true;
  refresh(ask);
}

void watchFrom(Sleepers& sleepers, Ask& ask) {
  // A list that nothing ever rouses must not grow for ever with repeats and the departed.
  constexpr size_t kWorthTidying = 64;
  if (sleepers.size() == sleepers.capacity() && sleepers.size() >= kWorthTidying) {
    std::set<const Ask*> seen;
    rouse(sleepers, [&](const Ask& sleeper) { return !seen.insert(&sleeper).second; });
    sleepers.reserve(2 * sleepers.size());
  }
  sleepers.push_back(ask.weak_from_this());
}

void wake(Ask& ask) {
  if (ask.asleep || !ask.mayReserve) {
    ask.asleep = false;
    ask.mayReserve = true;
    refresh(ask);
  }
}

void retryPlaces(Ask& ask) {
  for (auto& [number, wanted] : ask.hosts) {
    if (std::exchange(wanted.watched, false)) {
      ask.untriedHosts.push_back(static_cast<Node*>(wanted.place));
    }
  }
  for (auto& [number, wanted] : ask.racks) {
    if (std::exchange(wanted.watched, false)) {
      ask.untriedRacks.push_back(static_cast<Rack*>(wanted.place));
    }
  }
  wake(ask);
}

void blockUser(UserShare& user) {
  if (!std::exchange(user.blocked, true)) {
    user.leaf->blockedUsers.push_back(&user);
    refresh(user);
  }
}

void announceRoom(Node& node) {
  Partition& partition = *node.partition;
  const Vector free = node.free();
  partition.room.closed &= ~kMayReserve;
  for (Shapes rest = partition.room.closed; rest != 0; rest &= rest - 1) {
    if (const int bit = std::countr_zero(rest); partition.shapes[bit].size.fitsIn(free)) {
      partition.room.closed &= ~(Shapes{1} << bit);
    }
  }
  const auto wakeIfFits = [](Ask& ask, const Vector& space) {
    const bool fits = ask.request->need.fitsIn(space);
    if (fits) {
      wake(ask);
    }
    return fits;
  };
  rouse(partition.room.sleepers, [&](Ask& ask) { return !ask.asleep || wakeIfFits(ask, free); });
  if (std::exchange(node.moreReservable, false)) {
    rouse(partition.unreservable, [&, space = node.reservable()](Ask& ask) {
      return ask.mayReserve || wakeIfFits(ask, space);
    });
  }
  rouseWatchers(node, free, &Ask::hosts, [&](Ask& ask) { ask.untriedHosts.push_back(&node); });
  rouseWatchers(*node.rack, free, &Ask::racks,
                [&](Ask& ask) { ask.untriedRacks.push_back(node.rack); });
}

void reopenAll(Partition& partition) {
  partition.everClosed = 0;
  open(partition.room);
  reopenQueues(*partition.root);
}

}  // namespace heddle::scheduler
