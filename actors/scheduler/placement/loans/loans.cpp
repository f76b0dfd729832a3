#include "actors/scheduler/placement/loans/loans.hpp"

#include <algorithm>
#include <tuple>

#include "actors/scheduler/placement/calendar/entry_rules.hpp"
#include "actors/scheduler/placement/node_search.hpp"
#include "actors/scheduler/queues/cohorts.hpp"
#include "actors/scheduler/queues/limits.hpp"
#include "actors/scheduler/state/node_gpus.hpp"

namespace heddle::scheduler {
namespace {

bool hasAskWithinLimits(const QueueShare& share) {
  bool found = false;
  forEachChildWithApps(
      share, [&](const QueueShare& child) { found = found || hasAskWithinLimits(child); });
  if (!found && share.waitingUsers > 0) {
    share.users.forEach([&](const UserShare& user) {
      for (const auto& [shape, cohorts] : user.backlog.shapes) {
        found = found || !checkLimits(*cohorts.begin()->second->root);
      }
    });
  }
  return found;
}

}  // namespace

bool isLent(const Partition& partition, wire::Policy::Reader policy) {
  bool listed = false;
  for (const auto label : policy.getLentLabels()) {
    listed = listed || view(label) == partition.label;
  }
  return listed && !partition.label.empty() && partition.nodes > 0;
}

bool isWantedByOwnWork(const Partition& partition) {
  fileAsks(*partition.root->partition);  // That changes only an index.
  bool wanted = false;  // A hold counts against the others' limits, but not against its own ask's.
  forEachHolder(partition, [&](const Ask& ask) { wanted = wanted || !checkLimits(ask); });
  return wanted || (partition.waitingAsks > 0 && hasAskWithinLimits(*partition.root));
}

BorrowingBar borrowingBarOf(const Ask& ask, wire::Policy::Reader policy) {
  return heddle::borrowingBarOf(policy, leafOf(ask).rules, ask.request->gang,
                                ask.request->forMaster);
}

Loans::Loans(const Partition& lender, const Ledger& ledger) : lender_(lender) {
  for (const auto& [number, node] : ledger.lenders()) {
    if (node->partition != &lender) {
      continue;
    }
    for (const Allocation* each : node->allocations) {
      if (each->borrowed) {
        add(*each->owner->app, each->request->need);
      }
    }
  }
}

void Loans::add(const App& app, const Vector& need) {
  ++containers_;
  byApp_[&app].add(need);
  for (const Queue* queue = app.queue; queue != nullptr; queue = queue->parent) {
    byQueue_[queue].add(need);
  }
}

Vector Loans::of(const Queue& queue) const {
  const auto found = byQueue_.find(&queue);
  return found == byQueue_.end() ? Vector() : found->second;
}

const Queue* Loans::maximumPassedBy(const Ask& ask) const {
  for (const Queue* queue = ask.owner->app->queue; queue != nullptr; queue = queue->parent) {
    const QueueShare& share = *queue->shares[lender_.number];
    if (share.capped && !ask.request->need.fitsBeside(share.used.plus(of(*queue)), 1, share.max)) {
      return queue;
    }
  }
  return nullptr;
}

Node* Loans::findNode(const Ask& ask, wire::Policy::Reader policy, Millis now) const {
  const Vector& need = ask.request->need;
  const auto suits = [&](const Node& node) {
    return node.partition == &lender_ && !hasEntries(node) && gpusFit(node, ask.request->gpus) &&
           meetsConstraintsButLabel(ask, node);
  };
  const auto searchIn = [&](const Pool& pool) -> Node* {
    const auto slot = pool.space.find(need, leafOf(ask).pack,
                                      [&](size_t index) { return suits(*pool.nodes[index]); });
    return slot ? pool.nodes[*slot] : nullptr;
  };
  for (const auto& [number, wanted] : ask.hosts) {
    if (auto* host = static_cast<Node*>(wanted.location);
        need.fitsIn(host->free()) && suits(*host)) {
      return host;
    }
  }
  const LocalityWaits waits = localityWaitsOf(ask, policy);
  for (const auto& [number, wanted] : ask.racks) {
    const auto& pools = static_cast<const Rack*>(wanted.location)->pools;
    const auto pool = now >= waits.racksFrom ? pools.find(lender_.number) : pools.end();
    if (Node* node = pool == pools.end() ? nullptr : searchIn(pool->second)) {
      return node;
    }
  }
  return ask.relax && now >= waits.anywhereFrom ? searchIn(lender_.pool) : nullptr;
}

std::vector<Allocation*> loansOn(const Node& node) {
  std::vector<Allocation*> loans;
  if (node.loans == 0) {
    return loans;
  }
  std::ranges::copy_if(node.allocations, std::back_inserter(loans), [](const Allocation* each) {
    return each->borrowed && !each->isVictim() && !runsInSetAsideSpace(*each);
  });
  std::ranges::sort(loans, [](const Allocation* a, const Allocation* b) {
    return std::tie(a->request->forMaster, b->startedAt, b->id) <
           std::tie(b->request->forMaster, a->startedAt, a->id);
  });
  return loans;
}

}  // namespace heddle::scheduler
