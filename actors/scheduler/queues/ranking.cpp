#include "actors/scheduler/queues/ranking.hpp"

#include <algorithm>
#include <cmath>

#include "actors/scheduler/queues/cohorts.hpp"

namespace heddle::scheduler {
namespace {

constexpr int kTierBits = 33;
constexpr int64_t kTierWidth = int64_t{1} << kTierBits;  // Wider than any priority.

enum Tier : int64_t { kBelowMinShare, kBelowGuarantee, kNearGuarantee, kBorrowing, kUnguaranteed };

SizeSet unblockedSizes(const QueueShare& share) {
  return ~(share.blockedByMax.sizes | (share.hasReserved ? kMayReserve : 0));
}

// Between users, only the precedence in an application's tier counts, and not its priority.
Rank rankBeside(double standing, const QueueShare& leaf, const Rank& ofApp) {
  return {(ofApp.tier + (kTierWidth / 2)) >> kTierBits,
          leaf.order == wire::Order::USERS ? standing : ofApp.load, ofApp.tie};
}

// Hadoop's measure, which grows by one each time that the memory it has and wants is doubled.
double weightOfApp(const AppShare& share) {
  if (!share.user->leaf->weighsSize) {
    return 1;
  }
  const auto demandMib = static_cast<double>(share.used[kMemoryAxis] + share.waitingMib);
  return std::max(1.0, std::log2(1 + demandMib));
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
  const auto firstAppOf = [&](const UserShare& each) {
    return each.apps.first(eligible & ~each.cappedSizes);
  };
  // A user ranks by their first eligible application, but never better than by their very first.
  const UserShare* user =
      share->users
          .first(eligible,
                 [&](const UserShare& candidate, const Rank& entered) {
                   const Rank ofApp = firstAppOf(candidate).rank;
                   return std::max(entered, rankBeside(entered.load, *share, ofApp));
                 })
          .member;
  return user == nullptr
             ? nullptr
             : firstAppOf(*user).member->asks.first(eligible & ~user->cappedSizes).member;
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
  constexpr double kRoundingMib = 1e-6;  // Cores that fill a share exactly may come to a hair less.
  if (load + kRoundingMib < share.minShareMib) {
    return rank(kBelowMinShare, load / share.minShareMib);
  }
  // Past use orders queues within a tier, so it takes no guarantee from any.
  const double counted = load + (share.past == nullptr ? 0 : share.past->averageMib);
  if (scale <= 0) {
    return rank(kUnguaranteed, counted);
  }
  const bool borrows = load + kRoundingMib >= scale && share.orderedBy == wire::Order::FIFO;
  const Tier below = load <= share.guaranteedLoad ? kBelowGuarantee : kNearGuarantee;
  return rank(borrows ? kBorrowing : below, counted / scale);
}

Rank rankOf(const AppShare& share) {
  const App& app = *share.app;
  const wire::Order order = share.user->leaf->order;
  const bool byLoad = order == wire::Order::FAIR || order == wire::Order::DRF;
  return {-(app.precedence * kTierWidth) - app.priority,
          byLoad ? loadOf(share.used, order, *share.partition) / weightOfApp(share) : 0,
          app.id.number};
}

double standingOf(const UserShare& user) {
  const double present = user.leaf->partition->dominantShare(user.used);
  return (present + (user.past == nullptr ? 0 : user.past->averageNow())) / user.weight;
}

Rank rankOf(const UserShare& user, const Rank& ofApp) {
  return rankBeside(user.leaf->order == wire::Order::USERS ? standingOf(user) : 0, *user.leaf,
                    ofApp);
}

std::tuple<Rank, std::string_view, Rank> turnInLeaf(const AppShare& share) {
  const Rank own = rankOf(share);
  const Rank amongUsers = rankOf(*share.user, own);
  if (share.user->leaf->order != wire::Order::USERS) {
    return {amongUsers, "", own};
  }
  return {{amongUsers.tier, amongUsers.load, 0}, share.app->user, own};
}

void notePastUse(QueueShare& share) {
  share.past->setLoad(loadOf(share.used, share.orderedBy, *share.partition));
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
  listForFiling(share);
  ++share.partition->askChanges;
  const SizeSet sizes = share.asks.front().sizes;
  share.user->apps.set(share.slot, {sizes == 0 ? Rank() : rankOf(share), sizes});
  rerank(*share.user);
}

void rerank(UserShare& user) {
  if (user.past != nullptr) {
    user.past->setLoad(user.leaf->partition->dominantShare(user.used));
  }
  TournamentEntry entry = user.blocked ? TournamentEntry() : user.apps.front();
  entry.sizes &= ~user.cappedSizes;
  if (entry.sizes != 0) {
    entry.rank = rankOf(user, entry.rank);
  }
  user.leaf->users.set(user.slot, entry);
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
