// The part of the Ledger that makes and drops reservations and claims.
#include <algorithm>
#include <iterator>

#include "actors/scheduler/placement/groups.hpp"
#include "actors/scheduler/placement/ledger.hpp"
#include "actors/scheduler/queues/accounting.hpp"
#include "actors/scheduler/queues/blocking.hpp"
#include "actors/scheduler/queues/caps.hpp"

namespace heddle::scheduler {
namespace {

void chargeHold(const Hold& hold, int64_t count) {
  const Vector& need = hold.ask->request->need;
  for (QueueShare* level = &leafOf(*hold.ask); level != nullptr; level = level->parent) {
    (hold.isClaim() ? level->claimed : level->reserved).add(need, count);
  }
  charge(*hold.ask->owner, hold.isClaim() ? Vector() : need, count);
  if (UserCap* cap = hold.ask->owner->app->cap) {
    chargeCap(*cap, &UserCap::held, need, count);
  }
}

std::list<Hold>& listFor(const Ask& ask, HoldKind kind) {
  Partition& partition = *ask.owner->partition;
  return kind == HoldKind::kClaim ? partition.claims : partition.reservations;
}

}  // namespace

void Ledger::setIgnored(const Hold& hold, bool ignored) {
  const Request& request = *hold.ask->request;
  for (const auto& [node, count] : hold.parts) {
    node->held.add(request.need, ignored ? -count : count);
    promiseGpus(*node, request.gpus, ignored ? -count : count);
    countInGroup(*hold.ask->owner->app, request, groupLocationOf(request, *node),
                 ignored ? -count : count);
    reindex(*node);
  }
}

Hold& Ledger::beginHold(Ask& ask, HoldKind kind) {
  auto& holds = listFor(ask, kind);
  Hold& hold = holds.emplace_back(Hold{&ask, kind});
  hold.self = std::prev(holds.end());
  ask.holds.push_back(&hold);
  if (!hold.isClaim()) {
    // A pinned reservation does not show that other nodes are full, so its leaf may make another.
    ask.owner->partition->pinnedReservations += kind == HoldKind::kPinnedReservation ? 1 : 0;
    leafOf(ask).hasReserved |= kind == HoldKind::kReservation;
    leafOf(ask).reservations.push_back(&hold);
  }
  return hold;
}

void Ledger::addToHold(Hold& hold, Node& node, int64_t count) {
  const Request& request = *hold.ask->request;
  if (std::ranges::find(node.holds, &hold) != node.holds.end()) {
    std::ranges::find(hold.parts.rbegin(), hold.parts.rend(), &node, &Hold::Part::node)->count +=
        count;
  } else {
    hold.parts.push_back({&node, count});
    node.holds.push_back(&hold);
  }
  hold.count += count;
  node.held.add(request.need, count);
  node.claimed.add(request.need, hold.isClaim() ? count : 0);
  promiseGpus(node, request.gpus, count);
  countInGroup(*hold.ask->owner->app, request, groupLocationOf(request, node), count);
  reindex(node);
}

void Ledger::confirm(Hold& hold) {
  advance(kHoldTransitions, hold.state, HoldEvent::kConfirm);
  chargeHold(hold, hold.count);
  markForRecheck(hold);
  Partition& partition = *hold.ask->owner->partition;
  ++partition.nodeChanges;
  if (hold.ask->request->gang) {  // Its hold is of use to it alone, so it must not sleep.
    addToWaitList(partition.blockedByRoom.asks, *hold.ask);
  }
}

void Ledger::markForRecheck(const Hold& hold) {
  nodesToRecheck_.push_back(hold.parts.front().node);
}

// Removes every reference to the hold from its nodes, victims, ask and leaf.
void Ledger::unlink(const Hold& hold) {
  Ask& ask = *hold.ask;
  setIgnored(hold, true);
  for (const auto& [node, count] : hold.parts) {
    std::erase(node->holds, &hold);
    node->claimed.add(ask.request->need, hold.isClaim() ? -count : 0);
    node->partition->reservable.set(node->slot, node->reservable());
    reindex(*node);
    nodesToReconcile_.push_back(node);
  }
  for (const ContainerId& id : hold.victimsForMax) {
    if (Allocation* victim = find(id)) {
      victim->victimForMax = false;
      nodesToReconcile_.push_back(victim->node);
    }
  }
  std::erase(ask.holds, &hold);
  if (!hold.isClaim()) {
    ask.owner->partition->pinnedReservations -= hold.kind == HoldKind::kPinnedReservation ? 1 : 0;
    leafOf(ask).hasReserved &= hold.kind != HoldKind::kReservation;
    std::erase(leafOf(ask).reservations, &hold);
  }
}

void Ledger::drop(Hold& hold) {
  const bool wasConfirmed = hold.state == HoldState::kConfirmed;
  advance(kHoldTransitions, hold.state, HoldEvent::kDrop);
  unlink(hold);
  // A tentative hold was never charged, and no ask was blocked because of it.
  if (wasConfirmed) {
    chargeHold(hold, -hold.count);
    for (const Hold::Part& part : hold.parts) {
      part.node->reservableGrew = true;
      onMoreRoom(*part.node);
    }
    if (hold.ask->request->group) {
      retryGroupedAsks(*hold.ask->owner->app);
    }
  }
  listFor(*hold.ask, hold.kind).erase(hold.self);
}

void Ledger::dropHolds(Ask& ask) {
  while (!ask.holds.empty()) {
    drop(*ask.holds.back());
  }
}

}  // namespace heddle::scheduler
