#include "actors/scheduler/state/prefetch_rows.hpp"

namespace heddle::scheduler {

void prefetchAround(const Node& node) {
  prefetchLine(static_cast<const void*>(node.allocations.data() + node.allocations.size()));
  node.partition->pool.space.prefetch(node.slot);
  node.rackPool->space.prefetch(node.rackSlot);
}

// Each pass follows the pointers that the one before it loaded.
void prefetchAround(std::span<const Allocation* const> allocations) {
  for (const Allocation* allocation : allocations) {
    prefetchUpTo(allocation->node, &allocation->node->masters);
    prefetchAll(allocation->owner);
    prefetchAll(allocation->request.get());
  }
  for (const Allocation* allocation : allocations) {
    const Node& node = *allocation->node;
    const AppShare& owner = *allocation->owner;
    prefetchUpTo(owner.app, static_cast<const void*>(&owner.app->queue));
    prefetchUpTo(owner.user, &owner.user->masters);
    prefetchAll(node.rackPool);
    prefetchAll(&node.rack->watchers);
    prefetchLine(node.watchers.data());
    prefetchLine(static_cast<const void*>(&node.allocations.back()));
    prefetchLine(static_cast<const void*>(&node.allocations[allocation->indexInNode]));
    owner.asks.prefetch(0);
  }
  for (const Allocation* allocation : allocations) {
    const Node& node = *allocation->node;
    const AppShare& owner = *allocation->owner;
    const App& app = *owner.app;
    prefetchUpTo(owner.user->leaf, static_cast<const void*>(&owner.user->leaf->queue));
    prefetchLine(&node.allocations.back()->indexInNode);
    prefetchLine(static_cast<const void*>(&app.allocations.back()));
    prefetchLine(static_cast<const void*>(&app.allocations[allocation->indexInApp]));
    prefetchAround(node);
    if (const PastUse* past = owner.user->past) {
      prefetchUpTo(past, static_cast<const void*>(&past->user));
    }
    owner.user->apps.prefetch(owner.slot);
    if (!app.asks.empty()) {
      prefetchAll(app.asks.begin()->second.get());
    }
  }
  for (const Allocation* allocation : allocations) {
    const AppShare& owner = *allocation->owner;
    const QueueShare& leaf = *owner.user->leaf;
    prefetchLine(&owner.app->allocations.back()->indexInApp);
    leaf.users.prefetch(owner.user->slot);
    leaf.parent->children.prefetch(leaf.slot);
  }
}

}  // namespace heddle::scheduler
