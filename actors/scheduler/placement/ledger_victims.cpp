// The part of the Ledger that takes a container through kPreemptionTransitions.
#include <algorithm>
#include <utility>

#include "actors/scheduler/placement/calendar/entry_rules.hpp"
#include "actors/scheduler/placement/ledger.hpp"
#include "actors/scheduler/state/node_gpus.hpp"

namespace heddle::scheduler {
namespace {

// What the node will have left once its victims have gone and its claims are placed. It may be
// negative.
Vector balanceOf(const Node& node) {
  Vector balance = node.capacity.plus(node.used, -1).plus(node.claimed, -1);
  for (const Allocation* victim : node.victims) {
    balance.add(victim->request->need);
  }
  const App* claimant = nullptr;
  for (const Hold* hold : node.holds) {
    claimant = hold->isClaim() ? hold->ask->owner->app : claimant;
  }
  return balance.plus(setAsideOn(node, claimant), -1);
}

bool isNegative(const Vector& balance) {
  return !(balance.without({}) == balance);
}

}  // namespace

void Ledger::markVictim(Allocation& victim, Millis killAt, const AppId& claimant) {
  if (advance(kPreemptionTransitions, victim.preemption, PreemptionEvent::kMark)) {
    victim.killAt = killAt;
    victim.node->victims.push_back(&victim);
    killDeadlines_.emplace(killAt, victim.id);
    claimants_.emplace(victim.id, claimant);
    chargeAsVictim(victim, 1);
  }
}

bool Ledger::markWarned(Allocation& victim) {
  return advance(kPreemptionTransitions, victim.preemption, PreemptionEvent::kWarn);
}

void Ledger::markKilled(Allocation& victim) {
  advance(kPreemptionTransitions, victim.preemption, PreemptionEvent::kKill);
  killDeadlines_.erase({victim.killAt, victim.id});
}

void Ledger::reprieve(Allocation& allocation) {
  if (unmarkVictim(allocation, PreemptionEvent::kReprieve)) {
    nodesToReconcile_.push_back(allocation.node);
  }
}

// Undoes markVictim, if the event applies in the container's state.
bool Ledger::unmarkVictim(Allocation& victim, PreemptionEvent event) {
  const bool wasWarned = victim.preemption == PreemptionState::kWarned;
  if (!advance(kPreemptionTransitions, victim.preemption, event)) {
    return false;
  }
  if (wasWarned && event == PreemptionEvent::kReprieve) {
    reprieved_.push_back(victim.id);
  }
  claimants_.erase(victim.id);
  chargeAsVictim(victim, -1);
  victim.victimForMax = false;
  killDeadlines_.erase({std::exchange(victim.killAt, kNever), victim.id});
  std::erase(victim.node->victims, &victim);
  return true;
}

void Ledger::chargeAsVictim(const Allocation& allocation, int64_t times) {
  if (allocation.borrowed) {
    return;
  }
  const Request& request = *allocation.request;
  allocation.owner->user->victimUse.add(request.need, times);
  leafOf(allocation).victimMasterUse.add(request.need, request.forMaster ? times : 0);
  for (QueueShare* level = &leafOf(allocation); level != nullptr; level = level->parent) {
    level->victimUse.add(request.need, times);
  }
}

Vector Ledger::roomAfterPreemption(const Node& node) {
  return balanceOf(node).without({});
}

void Ledger::reconcileVictims() {
  while (!nodesToReconcile_.empty()) {
    Node& node = *nodesToReconcile_.back();
    nodesToReconcile_.pop_back();
    const auto newestClaim = std::find_if(node.holds.rbegin(), node.holds.rend(),
                                          [](const Hold* hold) { return hold->isClaim(); });
    if (newestClaim != node.holds.rend() &&
        (isNegative(balanceOf(node)) || !gpusMeetClaims(node))) {
      drop(**newestClaim);
      continue;
    }
    for (size_t index = node.victims.size(); index-- > 0;) {
      Allocation& victim = *node.victims[index];
      if (!victim.victimForMax &&
          (newestClaim == node.holds.rend() ||
           (victim.request->need.fitsIn(balanceOf(node)) && gpusMeetClaims(node, &victim)))) {
        unmarkVictim(victim, PreemptionEvent::kReprieve);
      }
    }
  }
}

}  // namespace heddle::scheduler
