#include "actors/scheduler/queues/queue_tree.hpp"

#include <utility>

#include "actors/policy/routing.hpp"
#include "actors/policy/shares.hpp"
#include "actors/scheduler/queues/accounting.hpp"
#include "actors/scheduler/queues/blocking.hpp"
#include "actors/scheduler/queues/cohorts.hpp"
#include "actors/scheduler/queues/ranking.hpp"

namespace heddle::scheduler {
namespace {

// For when dominant shares have changed their measure. Whoever uses nothing keeps their rank.
void rerankThoseWithUse(QueueShare& share) {
  for (const auto& [number, app] : share.appsWithUse) {
    rerank(*app);
  }
  for (auto& [name, user] : share.byUser) {
    if (!user.used.isZero()) {
      rerank(user);
    }
  }
}

// Applications may join a new leaf before it has its settings.
void setOrder(QueueShare& share, wire::Order order, bool weighsSize) {
  if (share.order == order && share.weighsSize == weighsSize) {
    return;
  }
  share.order = order;
  share.weighsSize = weighsSize;
  for (auto& [name, user] : share.byUser) {
    user.apps.forEach([&](AppShare& app) {
      if (order == wire::Order::DRF) {
        listIfUsing(app);
      }
      rerank(app);
    });
  }
}

}  // namespace

QueueTree::QueueTree(wire::Policy::Reader settings, std::deque<Partition>& partitions, Axes& axes,
                     PastUseTable& pastUse)
    : policy_(settings), partitions_(partitions), axes_(axes), pastUse_(pastUse) {
  pastUse_.reconfigure(settings);
  add("", nullptr);
  for (const auto queue : settings.getQueues()) {
    const std::string path = str(queue.getPath());
    if (const auto parent = queues_.find(parentOf(path));
        !queues_.contains(path) && parent != queues_.end()) {
      add(path, &parent->second);
    }
  }
}

Queue& QueueTree::add(const std::string& path, Queue* parent) {
  Queue& queue = queues_[path];
  queue.path = path;
  queue.settings = policy_.queue(path);
  queue.number = lastQueue_++;
  queue.parent = parent;
  if (parent != nullptr) {
    parent->children.push_back(&queue);
  }
  for (Partition& partition : partitions_) {
    addShare(queue, partition);
  }
  invalidate();
  return queue;
}

void QueueTree::addPartition(Partition& partition) {
  for (auto& [path, queue] : queues_) {  // A parent's path sorts before its children's.
    addShare(queue, partition);
  }
  invalidate();
}

void QueueTree::relabel(Partition& partition, std::string_view label) {
  partition.label = label;
  for (auto& [path, queue] : queues_) {
    QueueShare& share = *queue.shares[partition.number];
    if (PastUse* past = std::exchange(share.past, nullptr)) {
      past->queue = nullptr;
      pastUse_.attach(share);
    }
  }
  invalidate();
}

void QueueTree::addShare(Queue& queue, Partition& partition) {
  QueueShare& share = *queue.shares.emplace_back(std::make_unique<QueueShare>());
  share.queue = &queue;
  share.partition = &partition;
  share.rules = *queue.settings;
  if (queue.parent == nullptr) {
    partition.root = &share;
  } else {
    share.parent = queue.parent->shares[partition.number].get();
    share.slot = share.parent->children.add(&share);
    pastUse_.attach(share);
  }
}

Queue& QueueTree::leaf(const std::string& path) {
  if (const auto found = queues_.find(path); found != queues_.end()) {
    const bool isParent =
        path.empty() || found->second.settings->getIsParent() || !found->second.children.empty();
    return isParent ? leaf(path + (path.empty() ? "(former)" : ".(former)")) : found->second;
  }
  std::vector<std::string> missing;  // The parents that are made with it, from the top.
  std::string above = policy_.parentInTree(path);
  for (; !queues_.contains(above); above = policy_.parentInTree(above)) {
    missing.insert(missing.begin(), above);
  }
  Queue* parent = &queues_.at(above);
  if (!above.empty() && !parent->settings->getIsParent()) {
    // A leaf of that name still has containers that are being stopped.
    return add(path, &queues_.at(policy_.configuredAbove(path)));
  }
  for (const std::string& between : missing) {
    parent = &add(between, parent);
    parent->settings = policy_.parentQueue(between);
    for (const auto& share : parent->shares) {
      share->rules = *parent->settings;
    }
  }
  return add(path, parent);
}

void QueueTree::attach(App& app, Queue& leaf) {
  app.queue = &leaf;
  app.precedence = precedenceIn(*leaf.settings, app.priority, app.passesUsers);
  for (Queue* queue = &leaf; queue != nullptr; queue = queue->parent) {
    fairSharesStale_ |= queue->apps++ == 0;
  }
  for (const auto& share : app.shares) {
    join(*share);
  }
}

void QueueTree::join(AppShare& share) {
  const App& app = *share.app;
  QueueShare& leaf = *app.queue->shares[share.partition->number];
  UserShare& user = leaf.byUser[app.user];
  if (user.appCount++ == 0) {
    user.leaf = &leaf;
    user.slot = leaf.users.add(&user);
    for (const auto entry : leaf.rules.getUserWeights()) {
      user.weight = view(entry.getUser()) == app.user ? entry.getValue() : user.weight;
    }
    leaf.usersWeight += user.weight;
    pastUse_.attach(user, app.user);
  }
  share.user = &user;
  share.slot = user.apps.add(&share);
  charge(share, std::exchange(share.used, {}), 1);
}

void QueueTree::detach(App& app) {
  for (const auto& share : app.shares) {
    const Vector used = share->used;
    charge(*share, used, -1);
    share->used = used;
    forgetFiling(*share);
    UserShare& user = *std::exchange(share->user, nullptr);
    user.apps.remove(share->slot);
    if (QueueShare& leaf = *user.leaf; --user.appCount == 0) {
      leaf.users.remove(user.slot);
      std::erase(leaf.blockedUsers, &user);
      if (user.past != nullptr) {
        user.past->user = nullptr;
      }
      leaf.usersWeight = leaf.byUser.size() == 1 ? 0 : leaf.usersWeight - user.weight;
      leaf.byUser.erase(app.user);
    }
  }
  Queue& leaf = *std::exchange(app.queue, nullptr);
  for (Queue* queue = &leaf; queue != nullptr; queue = queue->parent) {
    fairSharesStale_ |= --queue->apps == 0;
  }
  for (const auto& share : leaf.shares) {
    share->demand = leaf.apps == 0 ? Vector() : share->demand;
  }
  for (Queue* idle = &leaf;
       idle->apps == 0 && idle->children.empty() && !policy_.isConfigured(idle->path);) {
    for (const auto& share : idle->shares) {
      share->parent->children.remove(share->slot);
      std::erase(share->parent->staleChildren, share.get());
      rerank(*share->parent);
      if (share->past != nullptr) {
        share->past->queue = nullptr;
      }
    }
    std::erase(idle->parent->children, idle);
    queues_.erase(std::string(std::exchange(idle, idle->parent)->path));
    invalidate();
  }
}

AppShare& QueueTree::shareOf(App& app, Partition& partition) {
  for (const auto& share : app.shares) {
    if (share->partition == &partition) {
      return *share;
    }
  }
  AppShare& share = *app.shares.emplace_back(std::make_unique<AppShare>());
  share.app = &app;
  share.partition = &partition;
  join(share);
  return share;
}

bool QueueTree::update() {
  const bool wasStale = std::exchange(stale_, false);
  if (!std::exchange(fairSharesStale_, false) && !wasStale) {
    return false;
  }
  for (Partition& partition : partitions_) {
    if (wasStale) {
      resolve(partition);
    }
    partition.root->fairShare = partition.root->guarantee;
    for (auto& [path, queue] : queues_) {
      if (queue.settings->getShareBy() != wire::Order::FIFO) {
        divideFairly(*queue.shares[partition.number], &QueueShare::fairShare, true);
        // Until the next round of preemption has seen the new shares, weights alone decide.
        for (QueueShare* child : childrenOf(*queue.shares[partition.number])) {
          child->guaranteedLoad = HUGE_VAL;
          rerank(*child);
        }
      }
    }
  }
  return wasStale;
}

void QueueTree::resolve(Partition& partition) {
  const auto settings = policy_.settings();
  partition.smallestMib =
      static_cast<double>(std::max<int64_t>(1, settings.getSmallest().getMemoryMib()));
  partition.gpuAxis = axes_.find(kGpu);
  const auto measure = partition.mibPerUnit;
  for (size_t axis = 0; axis < Vector::kAxes; ++axis) {
    const bool counts =
        partition.total[axis] > 0 && (axis != kCoresAxis || !settings.getMemoryOnly());
    partition.mibPerUnit[axis] = counts ? static_cast<double>(partition.total[kMemoryAxis]) /
                                              static_cast<double>(partition.total[axis])
                                        : 0;
  }
  const Resources total = axes_.toResources(partition.total);
  QueueShare& root = *partition.root;
  applySettings(root, maximumOf(boundsFor(root.rules, partition.label), total, total));
  root.guarantee = partition.total.cappedAt(root.max);
  resolveChildren(root, total);
  if (partition.mibPerUnit != measure) {
    for (auto& [path, queue] : queues_) {
      rerankThoseWithUse(*queue.shares[partition.number]);
    }
  }
  unblockPartition(partition);
}

void QueueTree::resolveChildren(QueueShare& parent, const Resources& total) {
  const auto children = childrenOf(parent);
  const Resources parentGuarantee = axes_.toResources(parent.guarantee);
  const Resources parentMax = axes_.toResources(parent.max.cappedAt(parent.partition->total));
  std::vector<wire::Bounds::Reader> bounds;
  bounds.reserve(children.size());
  for (const QueueShare* child : children) {
    bounds.push_back(boundsFor(child->rules, parent.partition->label));
  }
  const auto guarantees = divideGuarantee(bounds, parentGuarantee, total);
  for (size_t index = 0; index < children.size(); ++index) {
    QueueShare& child = *children[index];
    applySettings(child, maximumOf(bounds[index], parentMax, total));
    child.weight = weightOf(bounds[index]);
    child.minShare =
        axes_.toVector(minShareOf(bounds[index], parentGuarantee, total)).cappedAt(child.max);
    child.guarantee = axes_.toVector(guarantees[index])
                          .without(child.minShare)
                          .plus(child.minShare)
                          .cappedAt(child.max);
  }
  if (parent.rules.getShareBy() != wire::Order::FIFO) {
    divideFairly(parent, &QueueShare::guarantee, false);
  }
  for (QueueShare* child : children) {
    const Partition& partition = *parent.partition;
    child->fairShare = child->guarantee;
    child->guaranteedLoad = HUGE_VAL;
    child->guaranteeMib = partition.dominantShare(child->guarantee);
    child->minShareMib = child->orderedBy == wire::Order::FAIR
                             ? static_cast<double>(child->minShare[kMemoryAxis])
                             : partition.dominantShare(child->minShare);
    // Between equals, the larger guarantee goes first, and then the older queue.
    constexpr int kNumberBits = 24;
    child->tie = ((UINT64_MAX >> kNumberBits) - static_cast<uint64_t>(child->guaranteeMib))
                     << kNumberBits |
                 (child->queue->number % (1U << kNumberBits));
    if (child->past != nullptr) {
      notePastUse(*child);
    }
    resolveChildren(*child, total);
  }
}

void QueueTree::applySettings(QueueShare& share, const Resources& max) {
  const auto rules = share.rules;
  share.max = axes_.toVector(max);
  if (policy_.settings().getMemoryOnly()) {
    share.max.set(kCoresAxis, kUnlimited);
  }
  share.capped = !share.partition->total.fitsIn(share.max);
  share.orderedBy = share.parent == nullptr ? wire::Order::FIFO : share.parent->rules.getShareBy();
  setOrder(share, rules.getOrder(), rules.getWeighSize());
  share.priority = rules.getPriority();
  share.pack = rules.getPack();
  share.minUserShare = rules.getMinUserShare();
  share.userLimitFactor = rules.getUserLimitFactor();
  share.limitsUsers =
      share.minUserShare < 1 || share.userLimitFactor >= 0 || rules.getUserWeights().size() > 0;
}

// Divides the parent's `target` by weight, within each child's minimum share and maximum.
void QueueTree::divideFairly(const QueueShare& parent, Vector QueueShare::* target,
                             bool onlyWithApps) {
  const auto children = childrenOf(parent);
  for (size_t axis = 0; axis < parent.partition->total.width(); ++axis) {
    std::vector<Recipient> recipients;
    recipients.reserve(children.size());
    for (const QueueShare* child : children) {
      const bool idle = onlyWithApps && child->queue->apps == 0;
      recipients.push_back(
          {child->weight, static_cast<double>(child->minShare[axis]),
           idle ? 0
                : static_cast<double>(std::min(child->max[axis], parent.partition->total[axis]))});
    }
    const auto shares =
        waterFill((parent.*target)[axis], recipients, parent.partition->grainOf(axis));
    for (size_t index = 0; index < children.size(); ++index) {
      (children[index]->*target).set(axis, shares[index]);
    }
  }
}

}  // namespace heddle::scheduler
