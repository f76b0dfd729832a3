#include "actors/scheduler/preemption/claimer.hpp"

#include <algorithm>

#include "actors/scheduler/placement/node_search.hpp"
#include "actors/scheduler/preemption/room.hpp"
#include "actors/scheduler/preemption/stability.hpp"

namespace heddle::scheduler {

Vector excessOf(const QueueShare& level, const Vector& need, int64_t more) {
  Vector excess = level.used.without(level.reserved)
                      .without(level.victimUse)
                      .plus(level.claimed)
                      .plus(need, more)
                      .without(level.max);
  for (size_t axis = 0; axis < excess.width(); ++axis) {
    excess.set(axis, level.capped && need[axis] > 0 ? excess[axis] : 0);
  }
  return excess;
}

Claimer::Claimer(Partition& partition, const RoundContext& context, Entitlements& entitlements,
                 const std::vector<QueueShare*>& leaves, std::vector<Allocation*>& marked)
    : partition_(partition),
      ledger_(context.ledger),
      settings_(context.policy.getPreemption()),
      now_(context.now),
      entitlements_(entitlements),
      finder_(partition, entitlements.totals(), leaves, settings_, now_),
      marked_(marked) {}

bool Claimer::claim(Ask& ask, Scope scope, Searches& searches) {
  QueueShare& leaf = leafOf(ask);
  if (ask.request->gang) {
    finder_.beginGang();
  }
  reserved_ = {};
  for (const Hold& reservation : partition_.reservations) {
    for (const auto& part : reservation.parts) {
      reserved_.nodes.emplace_back(part.node, reservation.ask);
    }
  }
  Hold& hold = Ledger::beginHold(ask, HoldKind::kClaim);
  hold.queueUsedAtClaim = entitlements_.totals().at(&leaf).used;
  hold.queueIdealAtClaim = entitlements_.totals().at(&leaf).ideal;
  hold.forEmptyQueue = scope == Scope::kForEmptyQueue;
  const Millis steadySince = regainingSince(ask, entitlements_.holdingOf(leaf));
  const auto searchBy = [&](Scope how) -> auto& {
    auto& search = searches.try_emplace(how, VictimFinder::Search{ask, how}).first->second;
    search.steadySince = steadySince;
    return search;
  };
  bool possible = true;
  while (possible && hold.count < ask.containersAtOnce()) {
    possible = claimOneContainer(hold, searchBy(scope)) ||
               (scope == Scope::kOverIdeal && settings_.getDefragment() &&
                claimOneContainer(hold, searchBy(Scope::kOverGuarantee)));
  }
  seatsFound_ = hold.count;
  if (!possible || !makeRoomUnderMaximums(hold, searchBy(scope))) {
    ledger_.drop(hold);
    ledger_.reconcileVictims();
    return false;
  }
  ledger_.confirm(hold);
  dropReservationsInTheWay(hold);
  entitlements_.noteClaim(hold);
  notePeak(leaf, entitlements_.holdingOf(leaf));
  return true;
}

bool Claimer::claimOneContainer(Hold& hold, VictimFinder::Search& search) {
  const auto eviction = findSpace(*hold.ask, search);
  for (Allocation* victim : eviction.victims) {
    markVictim(*victim, hold);
  }
  if (eviction.node != nullptr) {
    Ledger::addToHold(hold, *eviction.node, 1);
  }
  return eviction.node != nullptr;
}

// Space for one container, the cheapest first: free space, then reserved space, then evictions.
VictimFinder::Eviction Claimer::findSpace(const Ask& ask, VictimFinder::Search& search) {
  if (const auto free = findNodes(ask, 1, ledger_); !free.empty()) {
    return {free.front()};
  }
  if (Node* node = findReservedRoom(ask)) {
    return {node};
  }
  VictimFinder::Eviction eviction;
  for (size_t& next = reserved_.nextToClear.at(static_cast<size_t>(search.scope));
       eviction.node == nullptr && next < reserved_.nodes.size();
       next += eviction.node == nullptr ? 1 : 0) {
    const auto [node, holder] = reserved_.nodes[next];
    if ((holder == &ask && search.scope == Scope::kOverGuarantee) || node->loans > 0) {
      eviction = finder_.findOn(*node, search);
    }
  }
  if (eviction.node == nullptr) {
    eviction = finder_.find(search);
  }
  if (eviction.node != nullptr && !std::ranges::all_of(eviction.node->holds, &Hold::isClaim)) {
    reserved_.lastCleared = eviction.node;
  }
  return eviction;
}

Node* Claimer::findReservedRoom(const Ask& ask) {
  const auto hasRoom = [&](const Node& node) {
    ++partition_.steps;
    return Room(node, *ask.request).fits() && finder_.mayUse(node, ask);
  };
  for (size_t& next = reserved_.nextWithRoom; next < reserved_.nodes.size(); ++next) {
    if (Node* node = reserved_.nodes[next].first; hasRoom(*node)) {
      return node;
    }
  }
  Node* last = reserved_.lastCleared;
  return last != nullptr && hasRoom(*last) ? last : nullptr;
}

// A sibling may have borrowed all that a shared parent is allowed, while nodes stand idle.
bool Claimer::makeRoomUnderMaximums(Hold& hold, const VictimFinder::Search& search) {
  for (const QueueShare* level = &leafOf(*hold.ask); level != nullptr; level = level->parent) {
    for (Vector excess;
         !(excess = excessOf(*level, hold.ask->request->need, hold.count)).isZero();) {
      Allocation* victim = finder_.findUnder(*level, excess, search);
      if (victim == nullptr) {
        return false;
      }
      markVictim(*victim, hold);
      victim->victimForMax = true;
      hold.victimsForMax.push_back(victim->id);
    }
  }
  return true;
}

void Claimer::markVictim(Allocation& victim, const Hold& claim) {
  ledger_.markVictim(*marked_.emplace_back(&victim),
                     now_ + static_cast<Millis>(settings_.getGraceMs()), claim.ask->owner->app->id);
}

// Drops the ask's own reservation, those on the claim's nodes, and those that would keep the
// claim from fitting under a maximum.
void Claimer::dropReservationsInTheWay(const Hold& claim) {
  std::vector<Hold*> inTheWay;
  for (Hold& reservation : partition_.reservations) {
    bool blocks = reservation.ask == claim.ask ||
                  std::ranges::any_of(reservation.parts, [&](const auto& part) {
                    return part.node->holds.size() > 1;
                  });
    for (const QueueShare* level = &leafOf(*claim.ask); level != nullptr; level = level->parent) {
      blocks |= level->capped && isWithin(&leafOf(*reservation.ask), level) &&
                !level->used.without(level->victimUse).plus(level->claimed).fitsIn(level->max);
    }
    if (blocks) {
      inTheWay.push_back(&reservation);
    }
  }
  for (Hold* reservation : inTheWay) {
    ledger_.drop(*reservation);
  }
}

}  // namespace heddle::scheduler
