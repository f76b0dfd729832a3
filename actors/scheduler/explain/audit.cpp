#include "actors/scheduler/explain/audit.hpp"

#include "actors/scheduler/state/node_gpus.hpp"

namespace heddle::scheduler {
namespace {

struct Recount {
  Vector used;
  Vector victimUse;
};

std::string auditGpus(const Node& node) {
  const GpuSet rest = gpusBeside(node, [](const Allocation&) { return false; });
  for (size_t gpu = 0; gpu < rest.types().size(); ++gpu) {
    if (rest.takenOf(gpu) != 0) {
      return node.name + "'s use of a GPU is not the sum of its containers";
    }
    if (node.schedulable && node.gpus->taken.takenOf(gpu) > Gpus::kWhole) {
      return node.name + " has a GPU that is overcommitted";
    }
  }
  int64_t promised = 0;
  for (const auto& [gpus, count] : node.gpus->promised) {
    promised += gpus.milli * count;
  }
  return promised == node.held[node.gpus->axis] ? "" : node.name + " holds GPUs for nothing";
}

std::string auditNode(const Node& node, std::map<const QueueShare*, Recount>& shares) {
  Vector used;
  for (const Allocation* allocation : node.allocations) {
    const Vector& need = allocation->request->need;
    used.add(need);
    if (allocation->preemption == PreemptionState::kMarked) {
      return node.name + " has a victim that was never warned";
    }
    for (const QueueShare* level = &leafOf(*allocation); level != nullptr && !allocation->borrowed;
         level = level->parent) {
      shares[level].used.add(need);
      shares[level].victimUse.add(need, allocation->isVictim() ? 1 : 0);
    }
  }
  Vector held;
  for (const Hold* hold : node.holds) {
    const int64_t count = std::ranges::find(hold->parts, &node, &Hold::Part::node)->count;
    held.add(hold->ask->request->need, count);
    for (const QueueShare* level = &leafOf(*hold->ask); level != nullptr && !hold->isClaim();
         level = level->parent) {
      shares[level].used.add(hold->ask->request->need, count);
    }
    if (hold->state != HoldState::kConfirmed) {
      return node.name + " has a hold that was never confirmed";
    }
    if (hold->ask->count < hold->count) {
      return node.name + " holds space that is no longer wanted";
    }
  }
  if (!(used == node.used) || !(held == node.held)) {
    return node.name + "'s use is not the sum of its containers";
  }
  return node.schedulable && !used.fitsIn(node.capacity) ? node.name + " is overcommitted" : "";
}

}  // namespace

std::string audit(const Engine& engine) {
  std::map<const QueueShare*, Recount> shares;
  for (const Node& node : engine.ledger().nodes()) {
    if (std::string problem = auditNode(node, shares); !problem.empty()) {
      return problem;
    }
    if (std::string problem = node.gpus == nullptr ? "" : auditGpus(node); !problem.empty()) {
      return problem;
    }
  }
  for (const auto& [path, queue] : engine.queues().queues()) {
    for (const auto& share : queue.shares) {
      if (const Recount& recount = shares[share.get()];
          !(recount.used == share->used) || !(recount.victimUse == share->victimUse)) {
        return "the use of queue '" + queueName(path) + "' is not the sum of its containers";
      }
      if (std::string problem = auditCohorts(*share); !problem.empty()) {
        return problem;
      }
    }
  }
  return "";
}

}  // namespace heddle::scheduler
