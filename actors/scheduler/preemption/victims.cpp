#include "actors/scheduler/preemption/victims.hpp"

#include <cmath>

#include "actors/policy/shares.hpp"
#include "actors/scheduler/placement/calendar/entry_rules.hpp"
#include "actors/scheduler/placement/loans/loans.hpp"
#include "actors/scheduler/placement/node_search.hpp"
#include "actors/scheduler/preemption/room.hpp"
#include "actors/scheduler/preemption/stability.hpp"

namespace heddle::scheduler {
namespace {

// What a queue will have once its victims, and those `taken`, have gone.
Vector remainingOf(const QueueShare& share, const QueueTotals& totals,
                   const std::vector<Allocation*>& taken) {
  Vector gone = share.victimUse;
  for (const Allocation* allocation : taken) {
    gone.add(allocation->request->need,
             !allocation->borrowed && isWithin(&leafOf(*allocation), &share) ? 1 : 0);
  }
  return totals.used.without(gone);
}

bool isPastTolerance(const Partition& partition, const QueueTotals& totals, double tolerance) {
  for (size_t axis = 0; axis < totals.used.width(); ++axis) {
    if (partition.mibPerUnit[axis] > 0 &&
        static_cast<double>(totals.used[axis]) >
            static_cast<double>(totals.guarantee[axis]) * (1 + tolerance)) {
      return true;
    }
  }
  return false;
}

// The part of a queue's excess over its ideal share that one round may take.
Vector allowanceOf(Vector excess, const Vector& totalExcess, const Partition& partition,
                   wire::Preemption::Reader settings) {
  for (size_t axis = 0; axis < excess.width(); ++axis) {
    const double scale =
        std::min(1.0, settings.getRoundLimit() * static_cast<double>(partition.total[axis]) /
                          static_cast<double>(std::max<int64_t>(1, totalExcess[axis])));
    const double allowed = static_cast<double>(excess[axis]) * scale * settings.getPace();
    const int64_t grain = partition.grainOf(axis, excess[axis]);
    const int64_t grains = std::max<int64_t>(1, static_cast<int64_t>(allowed + 1e-6) / grain);
    excess.set(axis, allowed > 0 ? grains * grain : 0);
  }
  return excess;
}

}  // namespace

VictimFinder::VictimFinder(const Partition& partition, const TotalsByQueue& totalsByQueue,
                           const std::vector<QueueShare*>& leaves,
                           wire::Preemption::Reader settings, Millis now)
    : totalsByQueue_(totalsByQueue), now_(now) {
  Vector totalExcess;
  std::vector<const QueueShare*> borrowing;
  for (const QueueShare* leaf : leaves) {
    if (const QueueTotals& totals = totalsByQueue.at(leaf); leaf->rules.getPreemptable()) {
      totalExcess.add(totals.used.without(totals.ideal));
      if (isPastTolerance(partition, totals, settings.getTolerance())) {
        borrowing.push_back(leaf);
      }
    }
  }
  std::ranges::sort(borrowing, std::greater(), [&](const QueueShare* leaf) {
    return std::pair(partition.dominantShare(leaf->used) / std::max(1.0, leaf->guaranteeMib),
                     leaf->queue->number);
  });
  for (const QueueShare* leaf : borrowing) {
    const QueueTotals& totals = totalsByQueue.at(leaf);
    indexOfBorrower_[leaf] = borrowers_.size();
    borrowers_.push_back(
        {*leaf, totals,
         allowanceOf(totals.used.without(totals.ideal), totalExcess, partition, settings),
         leaf->victimUse, Candidates(*leaf)});
  }
}

void VictimFinder::beginGang() {
  for (Borrower& borrower : borrowers_) {
    borrower.victimUseBeforeGang = borrower.leaf.victimUse;
  }
}

// Whether the ask's side stays within its guarantee, at the level where its path and the loser's
// diverge. Otherwise the loser would be entitled to take the space back.
bool VictimFinder::staysWithinGuarantee(const Ask& ask, const QueueShare& loser) const {
  const QueueShare* side = &leafOf(ask);
  while (!isWithin(&loser, side->parent)) {
    side = side->parent;
  }
  const QueueTotals& totals = totalsByQueue_.at(side);
  const Vector after =
      totals.used.plus(side->claimed).plus(ask.request->need, ask.containersAtOnce());
  return side->partition->dominantShare(after.without(totals.guarantee)) == 0;
}

// Whether this round may still take from the borrower any resource that `shortfall` includes.
bool VictimFinder::hasExcess(const Borrower& borrower, const Vector& shortfall,
                             const std::vector<Allocation*>& taken, const Search& search) const {
  const QueueShare& leaf = borrower.leaf;
  const QueueShare& taker = leafOf(search.ask);
  const bool pastIdeal = search.scope == Scope::kOverGuarantee;
  if (&leaf == &taker) {
    return false;
  }
  if (pastIdeal && !staysWithinGuarantee(search.ask, leaf)) {
    search.wasTooLarge = true;
    return false;
  }
  const Vector remaining = remainingOf(leaf, borrower.totals, taken);
  const Vector& marked = search.ask.request->gang ? borrower.victimUseBeforeGang : leaf.victimUse;
  for (size_t axis = 0; axis < shortfall.width(); ++axis) {
    bool isOver = shortfall[axis] > 0 &&
                  (remaining[axis] > borrower.totals.ideal[axis]
                       ? marked[axis] - borrower.victimUseBefore[axis] < borrower.allowance[axis]
                       : pastIdeal);
    for (const QueueShare* level = &leaf; isOver && pastIdeal && !isWithin(&taker, level);
         level = level->parent) {
      const QueueTotals& totals = totalsByQueue_.at(level);
      isOver = remainingOf(*level, totals, taken)[axis] > totals.guarantee[axis];
    }
    if (isOver) {
      return true;
    }
  }
  return false;
}

bool VictimFinder::mayTake(const Allocation& victim, const Vector& shortfall,
                           const std::vector<Allocation*>& taken, const Search& search) const {
  const QueueShare& leaf = leafOf(victim);
  const Borrower& borrower = borrowers_[indexOfBorrower_.at(&leaf)];
  const Vector& size = victim.request->need;
  if (victim.isVictim() || (search.scope == Scope::kForEmptyQueue &&
                            remainingOf(leaf, borrower.totals, taken) == size)) {
    return false;
  }
  if (victim.request->forMaster &&
      leaf.partition->dominantShare(leaf.masters.without(leaf.victimMasterUse)) <=
          leaf.guaranteeMib * masterShareOf(leaf.rules, leaf.partition->label)) {
    return false;
  }
  if (!hasExcess(borrower, shortfall.cappedAt(size), taken, search) ||
      runsInSetAsideSpace(victim)) {
    return false;
  }
  return !isProtectedFrom(search, victim.startedAt);
}

bool VictimFinder::isProtectedFrom(const Search& search, Millis startedAt) const {
  const Millis before = protectedIfSteadyBefore(startedAt, now_);
  if (search.steadySince < before) {
    search.protectedBefore = std::min(search.protectedBefore, before);
  }
  return search.steadySince < before;
}

Allocation* VictimFinder::nextVictim(Cursor& cursor, const Vector& shortfall,
                                     const Search& search) {
  for (; cursor.turn < 2 * borrowers_.size() && stepsLeft_ > 0; cursor = {cursor.turn + 1, 0}) {
    Borrower& borrower = borrowers_[cursor.turn % borrowers_.size()];
    const bool masters = cursor.turn >= borrowers_.size();
    const bool mayHelp =
        !(masters && borrower.leaf.masters.isZero()) && hasExcess(borrower, shortfall, {}, search);
    while (stepsLeft_ > 0) {
      --stepsLeft_;
      const Candidate* candidate =
          mayHelp ? borrower.candidates.at(cursor.index++, masters) : nullptr;
      if (candidate == nullptr) {
        break;
      }
      // Under steady demand nearly every container is protected, and every search passes them all.
      // Once the search has noted one, it can skip the others without loading their rows.
      if (search.metProtected() && isProtectedFrom(search, candidate->startedAt)) {
        continue;
      }
      if (mayTake(*candidate->allocation, shortfall, {}, search)) {
        return candidate->allocation;
      }
    }
  }
  return nullptr;
}

bool VictimFinder::mayUse(const Node& node, const Ask& ask) const {
  return node.schedulable && meetsConstraints(ask, node) &&
         entriesAllow(HoldKind::kClaim, ask, node) &&
         std::ranges::all_of(node.holds, [&](const Hold* hold) {
           const QueueShare& holder = leafOf(*hold->ask);
           return hold->isClaim() || hold->ask == &ask ||
                  (&holder != &leafOf(ask) && node.partition->dominantShare(holder.used.without(
                                                  totalsByQueue_.at(&holder).ideal)) > 0);
         });
}

VictimFinder::Eviction VictimFinder::choose(Node& node, const std::vector<Allocation*>& candidates,
                                            const Search& search) const {
  if (!mayUse(node, search.ask)) {
    return {};
  }
  // Borrowed containers go before any queue's own.
  std::vector<Allocation*> taken = loansOn(node);
  const Request& request = *search.ask.request;
  std::vector<Allocation*> all;
  if (request.gpus.milli > 0) {
    all = taken;
    all.insert(all.end(), candidates.begin(), candidates.end());
  }
  Room room(node, request, all);
  for (const Allocation* loan : taken) {
    room.evict(*loan);
  }
  Room most = room;
  for (const Allocation* candidate : candidates) {
    if (!candidate->isVictim()) {
      most.evict(*candidate);
    }
  }
  if (!most.fits()) {
    return {};
  }
  for (Allocation* candidate : candidates) {
    if (!room.fits() && mayTake(*candidate, room.shortfallMetBy(*candidate), taken, search)) {
      room.evict(*taken.emplace_back(candidate));
    }
  }
  if (!room.fits()) {
    return {};
  }
  // A large victim may have made a smaller one needless. The more important are spared first.
  for (size_t index = taken.size(); index-- > 0;) {
    if (room.spare(*taken[index])) {
      taken.erase(taken.begin() + static_cast<ptrdiff_t>(index));
    }
  }
  return {&node, taken};
}

VictimFinder::Eviction VictimFinder::find(Search& search) {
  // The node that was cleared last may have room, or victims, for another container.
  if (search.last != nullptr) {
    if (Eviction again = choose(*search.last, search.candidatesByNode[search.last->number], search);
        again.node != nullptr) {
      return again;
    }
  }
  // Once a round has grown costly, a size for which no node could be cleared is not sought again.
  const Ask& ask = search.ask;
  const bool unconstrained = ask.relax && !ask.request->group && ask.request->features == 0 &&
                             ask.owner->app->avoided.empty();
  const std::pair kind(ask.request->size, search.scope);
  if (unconstrained && stepsLeft_ < kMaxSteps - kThoroughSteps && unclearable_.contains(kind)) {
    return {};
  }
  while (Allocation* candidate = nextVictim(search.next, ask.request->need, search)) {
    auto& onNode = search.candidatesByNode[candidate->node->number];
    std::erase_if(onNode, [](const Allocation* each) { return each->isVictim(); });
    onNode.push_back(candidate);
    stepsLeft_ -= std::min(stepsLeft_, onNode.size());
    if (Eviction eviction = choose(*candidate->node, onNode, search); eviction.node != nullptr) {
      search.last = eviction.node;
      return eviction;
    }
  }
  if (unconstrained && !search.metProtected()) {
    unclearable_.insert(kind);
  }
  return {};
}

VictimFinder::Eviction VictimFinder::findOn(Node& node, const Search& search) const {
  std::vector<Allocation*> present;
  std::ranges::copy_if(node.allocations, std::back_inserter(present), [&](const Allocation* each) {
    return !each->exempt && !each->borrowed && indexOfBorrower_.contains(&leafOf(*each));
  });
  const auto turnOf = [&](const Allocation* each) {
    return std::pair(each->request->forMaster, indexOfBorrower_.at(&leafOf(*each)));
  };
  std::ranges::sort(present, [&](const Allocation* a, const Allocation* b) {
    return turnOf(a) != turnOf(b) ? turnOf(a) < turnOf(b) : Candidates::precedes(a, b);
  });
  return choose(node, present, search);
}

Allocation* VictimFinder::findUnder(const QueueShare& parent, const Vector& shortfall,
                                    const Search& search) {
  for (Cursor cursor; Allocation* candidate = nextVictim(cursor, shortfall, search);
       cursor = {cursor.turn + 1, 0}) {
    if (isWithin(&leafOf(*candidate), &parent)) {
      return candidate;
    }
  }
  return nullptr;
}

}  // namespace heddle::scheduler
