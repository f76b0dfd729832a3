#include "actors/scheduler/placement/new_time_limit.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "actors/policy/time_bounds.hpp"
#include "actors/scheduler/placement/node_search.hpp"

namespace heddle::scheduler {
namespace {

// When each reservation was due to be ready, before any limit was extended.
using PromisedStarts = std::map<const Hold*, Millis>;

Millis latestEndAllowed(Allocation& allocation, Millis wanted, PromisedStarts& promised) {
  const Millis present = allocation.endsBy;
  for (const Hold* hold : allocation.node->holds) {
    if (wanted <= present || hold->isClaim() || hold->ask->owner->app == allocation.owner->app) {
      continue;
    }
    const auto [entry, isNew] = promised.try_emplace(hold);
    if (isNew) {
      entry->second = readyBy(*hold);
    }
    const Hold::Part& part = *std::ranges::find(hold->parts, allocation.node, &Hold::Part::node);
    allocation.endsBy = wanted == kNever ? kNever : wanted + kUsualGrace.count();
    if (readyBy(*hold, part) > entry->second) {
      wanted = std::max(present, std::min(wanted, entry->second - kUsualGrace.count()));
    }
    allocation.endsBy = present;
  }
  return wanted;
}

}  // namespace

std::vector<const Allocation*> changeTimeLimit(App& app, int64_t timeLimitMs) {
  PromisedStarts promised;
  std::vector<const Allocation*> concerned;
  for (Allocation* allocation : app.allocations) {
    if (app.masterPartition != nullptr && !allocation->request->forMaster) {
      continue;  // Its master chose its limit.
    }
    const Millis start = allocation->startedAt;
    const Millis end =
        latestEndAllowed(*allocation, timeLimitMs > 0 ? start + timeLimitMs : kNever, promised);
    if (std::exchange(allocation->endsBy, end) != end) {
      auto request = std::make_shared<Request>(*allocation->request);
      request->timeLimitMs = end == kNever ? 0 : end - start;
      allocation->request = std::move(request);
    }
    concerned.push_back(allocation);
  }
  return concerned;
}

}  // namespace heddle::scheduler
