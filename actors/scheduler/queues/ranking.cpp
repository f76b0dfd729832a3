#include "actors/scheduler/queues/ranking.hpp"

namespace heddle::scheduler {
namespace {

constexpr int64_t kTierWidth = int64_t{1} << 33;  // Wider than any priority.

enum Tier : int64_t { kBelowMinShare, kBelowGuarantee, kNearGuarantee, kBorrowing, kUnguaranteed };

SizeSet unblockedSizes(const QueueShare& share) {
  return ~(share.blockedByMax.sizes | (share.hasReserved ? kMayReserve : 0));
}

void rerankChildren(QueueShare& parent) {
  for (QueueShare* child : parent.staleChildren) {
    rerankChildren(*child);
    const SizeSet sizes =
        (child->children.front().sizes | child->users.front().sizes) & unblockedSizes(*child);
    parent.children.set(child->slot, {sizes == 0 ? Rank() : rankOf(*child), sizes});
    child->stale = false;
  }
  parent.staleChildren.clear();
}

}  // namespace

Ask* nextAsk(const Partition& partition) {
  rerankChildren(*partition.root);
  SizeSet eligible = ~partition.blockedByRoom.sizes;
  const QueueShare* share = partition.root;
  for (eligible &= unblockedSizes(*share); share->children.front().sizes != 0;
       eligible &= unblockedSizes(*share)) {
    share = share->children.first(eligible).member;
    if (share == nullptr) {
      return nullptr;
    }
  }
  // Users are a level of the tree only so that one at their limit can be blocked. A user ranks as
  // their best eligible application, so applications keep their order across users.
  const UserShare* user =
      share->users
          .first(eligible, [&](const UserShare& candidate,
                               const Rank&) { return candidate.apps.first(eligible).rank; })
          .member;
  return user == nullptr ? nullptr : user->apps.first(eligible).member->asks.first(eligible).member;
}

double loadOf(const Vector& used, wire::Order order, const Partition& partition) {
  return order == wire::Order::FAIR ? static_cast<double>(used[kMemoryAxis])
                                    : partition.dominantShare(used);
}

Rank rankOf(const QueueShare& share) {
  const double load = loadOf(share.used, share.orderedBy, *share.partition);
  const double scale = share.orderedBy == wire::Order::FIFO ? share.guaranteeMib : share.weight;
  const auto rank = [&](Tier tier, double ratio) {
    return Rank{(tier * kTierWidth) - share.priority, ratio, share.tie};
  };
  if (load < share.minShareMib) {
    return rank(kBelowMinShare, load / share.minShareMib);
  }
  if (scale <= 0) {
    return rank(kUnguaranteed, load);
  }
  const bool borrows = load >= scale && share.orderedBy == wire::Order::FIFO;
  const Tier below = load <= share.guaranteedLoad ? kBelowGuarantee : kNearGuarantee;
  return rank(borrows ? kBorrowing : below, load / scale);
}

Rank rankOf(const AppShare& share) {
  const wire::Order order = share.user->leaf->order;
  return {-int64_t{share.app->priority},
          order == wire::Order::FIFO ? 0 : loadOf(share.used, order, *share.partition),
          share.app->id.number};
}

void rerank(Ask& ask) {
  if (ask.slot) {
    const AskKey& key = ask.request->key;
    ask.owner->asks.set(*ask.slot,
                        {{key.priority, 0, key.requestId},
                         (ask.blocked ? 0 : ask.sizeBit) | (ask.mayReserve ? kMayReserve : 0)});
    rerank(*ask.owner);
  }
}

void rerank(AppShare& share) {
  const SizeSet sizes = share.asks.front().sizes;
  share.user->apps.set(share.slot, {sizes == 0 ? Rank() : rankOf(share), sizes});
  rerank(*share.user);
}

void rerank(UserShare& user) {
  user.leaf->users.set(user.slot, user.blocked ? TournamentEntry() : user.apps.front());
  rerank(*user.leaf);
}

// Many changes pass through the same few queues, so a queue is only marked here. It is ranked once,
// at the next call of nextAsk.
void rerank(QueueShare& share) {
  for (QueueShare* level = &share; level->parent != nullptr && !level->stale;
       level = level->parent) {
    level->stale = true;
    level->parent->staleChildren.push_back(level);
  }
}

}  // namespace heddle::scheduler
