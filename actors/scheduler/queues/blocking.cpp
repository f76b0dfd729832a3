#include "actors/scheduler/queues/blocking.hpp"

#include <bit>
#include <set>
#include <utility>

#include "actors/scheduler/queues/limits.hpp"
#include "actors/scheduler/queues/ranking.hpp"
#include "actors/scheduler/state/node_gpus.hpp"

namespace heddle::scheduler {
namespace {

// Removes the entries whose asks are gone, and those for which `ready` returns true.
template <class Ready>
void removeFromList(WaitList& list, const Ready& ready) {
  std::erase_if(list, [&](const std::weak_ptr<Ask>& entry) {
    const auto ask = entry.lock();
    return !ask || ready(*ask);
  });
}

void unblockQueues(QueueShare& share) {
  unblockAll(share.blockedByMax);
  unblockUsers(share);
  for (Queue* child : share.queue->children) {
    unblockQueues(*child->shares[share.partition->number]);
  }
  rerank(share);
}

template <class Untried>
void unblockWatchers(Location& location, const Vector& free,
                     absl::btree_map<uint32_t, Ask::Preference> Ask::* wanted,
                     const Untried& markUntried) {
  removeFromList(location.watchers, [&](Ask& ask) {
    const auto entry = (ask.*wanted).find(location.number);
    if (entry == (ask.*wanted).end() || !entry->second.watched) {
      return true;
    }
    if (!ask.request->need.fitsIn(free)) {
      return false;
    }
    entry->second.watched = false;
    markUntried(ask);
    unblock(ask);
    return true;
  });
}

}  // namespace

void unblockAll(Blocked& blocked) {
  blocked.sizes = 0;
  unblockEach(blocked.asks);
}

void unblockEach(WaitList& list) {
  for (const auto& entry : std::exchange(list, {})) {
    if (const auto ask = entry.lock()) {
      unblock(*ask);
    }
  }
}

void unblockUsers(QueueShare& leaf) {
  std::erase_if(leaf.blockedUsers, [](UserShare* user) {
    user->blocked = isOverUserLimit(*user, {});
    if (!user->blocked) {
      rerank(*user);
    }
    return !user->blocked;
  });
}

void blockAlone(WaitList& list, Ask& ask) {
  if (!sleepsWhenBlocked(ask)) {
    addToWaitList(list, ask);
  }
  ask.blocked = true;
  rerank(ask);
}

void block(Blocked& blocked, Ask& ask) {
  if (ask.sizeBit == kOtherSizes) {
    blockAlone(blocked.asks, ask);
  } else {
    blocked.sizes |= ask.sizeBit;
    ask.owner->partition->everBlocked |= ask.sizeBit;
  }
}

void addToWaitList(WaitList& list, Ask& ask) {
  // If the list's event never comes, repeats and deleted asks must not make it grow for ever.
  constexpr size_t kMinToCompact = 64;
  if (list.size() == list.capacity() && list.size() >= kMinToCompact) {
    std::set<const Ask*> seen;
    removeFromList(list, [&](const Ask& entry) { return !seen.insert(&entry).second; });
    list.reserve(2 * list.size());
  }
  list.push_back(ask.weak_from_this());
}

void unblock(Ask& ask) {
  if (ask.blocked || !ask.mayReserve) {
    ask.blocked = false;
    ask.mayReserve = true;
    rerank(ask);
  }
}

void retryLocations(Ask& ask) {
  for (auto& [number, wanted] : ask.hosts) {
    if (std::exchange(wanted.watched, false)) {
      ask.untriedHosts.push_back(static_cast<Node*>(wanted.location));
    }
  }
  for (auto& [number, wanted] : ask.racks) {
    if (std::exchange(wanted.watched, false)) {
      ask.untriedRacks.push_back(static_cast<Rack*>(wanted.location));
    }
  }
  unblock(ask);
}

void blockUser(UserShare& user) {
  if (!std::exchange(user.blocked, true)) {
    user.leaf->blockedUsers.push_back(&user);
    rerank(user);
  }
}

void unblockAsksThatFit(Node& node) {
  Partition& partition = *node.partition;
  const Vector free = node.free();
  partition.gangsDue = true;
  partition.blockedByRoom.sizes &= ~kMayReserve;
  for (SizeSet rest = partition.blockedByRoom.sizes; rest != 0; rest &= rest - 1) {
    if (const int bit = std::countr_zero(rest);
        partition.sizes[bit].size.fitsIn(free) && gpusFit(node, partition.sizes[bit].gpus)) {
      partition.blockedByRoom.sizes &= ~(SizeSet{1} << bit);
    }
  }
  const auto unblockIfFits = [](Ask& ask, const Vector& space) {
    const bool fits = ask.request->need.fitsIn(space);
    if (fits) {
      unblock(ask);
    }
    return fits;
  };
  removeFromList(partition.blockedByRoom.asks, [&](Ask& ask) {
    return !ask.blocked ||
           (hasAll(node.features, ask.request->features) && unblockIfFits(ask, free));
  });
  if (std::exchange(node.reservableGrew, false)) {
    removeFromList(partition.unreservable, [&, space = node.reservable()](Ask& ask) {
      return ask.mayReserve || unblockIfFits(ask, space);
    });
  }
  unblockWatchers(node, free, &Ask::hosts, [&](Ask& ask) { ask.untriedHosts.push_back(&node); });
  unblockWatchers(*node.rack, free, &Ask::racks,
                  [&](Ask& ask) { ask.untriedRacks.push_back(node.rack); });
}

void unblockPartition(Partition& partition) {
  partition.everBlocked = 0;
  partition.gangsDue = true;
  ++partition.askChanges;
  unblockAll(partition.blockedByRoom);
  unblockQueues(*partition.root);
}

}  // namespace heddle::scheduler
