#include "actors/scheduler/preemption/victims.hpp"

#include <cmath>

#include "actors/scheduler/placement/node_search.hpp"
#include "actors/scheduler/preemption/stability.hpp"
#include "actors/scheduler/queues/ranking.hpp"

namespace heddle::scheduler {
namespace {

// What a queue will have once its victims, and those `taken`, have gone.
Vector remainingOf(const Share& share, const Standing& standing,
                   const std::vector<Allocation*>& taken) {
  Vector gone = share.leaving;
  for (const Allocation* allocation : taken) {
    gone.add(allocation->request->need, isWithin(&leafOf(*allocation), &share) ? 1 : 0);
  }
  return standing.used.without(gone);
}

bool isPastTolerance(const Partition& partition, const Standing& standing, double tolerance) {
  for (size_t axis = 0; axis < standing.used.width(); ++axis) {
    if (partition.worth[axis] > 0 &&
        static_cast<double>(standing.used[axis]) >
            static_cast<double>(standing.guarantee[axis]) * (1 + tolerance)) {
      return true;
    }
  }
  return false;
}

// The part of a debt that one round may take.
Vector instalmentOf(Vector debt, const Vector& owedByAll, const Partition& partition,
                    wire::Preemption::Reader settings) {
  for (size_t axis = 0; axis < debt.width(); ++axis) {
    const double scale =
        std::min(1.0, settings.getRoundLimit() * static_cast<double>(partition.total[axis]) /
                          static_cast<double>(std::max<int64_t>(1, owedByAll[axis])));
    const double allowed = static_cast<double>(debt[axis]) * scale * settings.getPace();
    debt.set(axis, allowed > 0 ? std::max<int64_t>(1, static_cast<int64_t>(allowed + 1e-6)) : 0);
  }
  return debt;
}

}  // namespace

VictimFinder::VictimFinder(const Partition& partition, const Standings& standings,
                           const std::vector<const Share*>& leaves,
                           wire::Preemption::Reader settings, Millis now)
    : standings_(standings), now_(now) {
  Vector owedByAll;
  std::vector<const Share*> paying;
  for (const Share* leaf : leaves) {
    if (const Standing& standing = standings.at(leaf); leaf->rules.getPreemptable()) {
      owedByAll.add(standing.used.without(standing.ideal));
      if (isPastTolerance(partition, standing, settings.getTolerance())) {
        paying.push_back(leaf);
      }
    }
  }
  std::ranges::sort(paying, std::greater(), [&](const Share* leaf) {
    return std::pair(partition.measure(leaf->used) / std::max(1.0, leaf->guaranteed),
                     leaf->queue->number);
  });
  for (const Share* leaf : paying) {
    const Standing& standing = standings.at(leaf);
    turns_[leaf] = payers_.size();
    payers_.push_back(
        {*leaf, standing,
         instalmentOf(standing.used.without(standing.ideal), owedByAll, partition, settings),
         leaf->leaving, Candidates(*leaf)});
  }
}

// Where the two queues' paths part. Otherwise the loser would be entitled to take the space back.
bool VictimFinder::staysWithinGuarantee(const Ask& ask, const Share& loser) const {
  const Share* side = &leafOf(ask);
  while (!isWithin(&loser, side->parent)) {
    side = side->parent;
  }
  const Standing& standing = standings_.at(side);
  const Vector after = standing.used.plus(side->claimed).plus(ask.request->need, ask.batch());
  return side->partition->measure(after.without(standing.guarantee)) == 0;
}

// Whether it has too much of any resource that is short.
bool VictimFinder::owes(const Payer& payer, const Vector& shortfall,
                        const std::vector<Allocation*>& taken, const Search& search) const {
  const Share& leaf = payer.leaf;
  const Share& taker = leafOf(search.ask);
  const bool pastIdeal = search.reach == Reach::kOverGuarantee;
  if (&leaf == &taker || (pastIdeal && !staysWithinGuarantee(search.ask, leaf))) {
    return false;
  }
  const Vector remaining = remainingOf(leaf, payer.standing, taken);
  for (size_t axis = 0; axis < shortfall.width(); ++axis) {
    bool isOver = shortfall[axis] > 0 &&
                  (remaining[axis] > payer.standing.ideal[axis]
                       ? leaf.leaving[axis] - payer.leavingBefore[axis] < payer.allowance[axis]
                       : pastIdeal);
    for (const Share* level = &leaf; isOver && pastIdeal && !isWithin(&taker, level);
         level = level->parent) {
      const Standing& standing = standings_.at(level);
      isOver = remainingOf(*level, standing, taken)[axis] > standing.guarantee[axis];
    }
    if (isOver) {
      return true;
    }
  }
  return false;
}

bool VictimFinder::mayTake(const Allocation& victim, const Vector& shortfall,
                           const std::vector<Allocation*>& taken, const Search& search) const {
  const Share& leaf = leafOf(victim);
  const Payer& payer = payers_[turns_.at(&leaf)];
  const Vector& size = victim.request->need;
  if (victim.killAt != kNever ||
      (search.reach == Reach::kForStarter && remainingOf(leaf, payer.standing, taken) == size)) {
    return false;
  }
  if (victim.request->forMaster &&
      leaf.partition->measure(leaf.masters.without(leaf.mastersLeaving)) <=
          leaf.guaranteed * leaf.rules.getMasterShare()) {
    return false;
  }
  if (!owes(payer, shortfall.cappedAt(size), taken, search)) {
    return false;
  }
  const bool left = isLeftToRun(victim, search.steadySince, now_);
  search.leftAny |= left;
  return !left;
}

Allocation* VictimFinder::advance(Cursor& cursor, const Vector& shortfall, const Search& search) {
  while (cursor.turn < 2 * payers_.size() && looksLeft_ > 0) {
    --looksLeft_;
    Payer& payer = payers_[cursor.turn % payers_.size()];
    const bool masters = cursor.turn >= payers_.size();
    const bool worthListing =
        !(masters && payer.leaf.masters.isZero()) && owes(payer, shortfall, {}, search);
    Allocation* candidate = worthListing ? payer.candidates.at(cursor.index++, masters) : nullptr;
    if (candidate == nullptr) {
      cursor = {cursor.turn + 1, 0};
    } else if (mayTake(*candidate, shortfall, {}, search)) {
      return candidate;
    }
  }
  return nullptr;
}

bool VictimFinder::mayUse(const Node& node, const Ask& ask) const {
  return node.offering && accepts(ask, node) &&
         std::ranges::all_of(node.holds, [&](const Hold* hold) {
           const Share& holder = leafOf(*hold->ask);
           return hold->preempts || hold->ask == &ask ||
                  (&holder != &leafOf(ask) &&
                   node.partition->measure(holder.used.without(standings_.at(&holder).ideal)) > 0);
         });
}

VictimFinder::Clearing VictimFinder::choose(Node& node, const std::vector<Allocation*>& candidates,
                                            const Search& search) const {
  const Vector& need = search.ask.request->need;
  Vector room = Ledger::prospect(node);
  Vector most = room;
  for (const Allocation* candidate : candidates) {
    most.add(candidate->request->need);
  }
  if (!need.fitsIn(most)) {
    return {};
  }
  std::vector<Allocation*> taken;
  for (Allocation* candidate : candidates) {
    if (!need.fitsIn(room) && mayTake(*candidate, need.without(room), taken, search)) {
      room.add(taken.emplace_back(candidate)->request->need);
    }
  }
  if (!need.fitsIn(room) || !mayUse(node, search.ask)) {
    return {};
  }
  // A large victim may have made a smaller one needless. The more important are spared first.
  for (size_t index = taken.size(); index-- > 0;) {
    if (const Vector less = room.without(taken[index]->request->need); need.fitsIn(less)) {
      room = less;
      taken.erase(taken.begin() + static_cast<ptrdiff_t>(index));
    }
  }
  return {&node, taken};
}

VictimFinder::Clearing VictimFinder::find(Search& search) {
  // What the last victims left over may be enough for another.
  if (search.last != nullptr) {
    if (Clearing again = choose(*search.last, search.gathered[search.last->number], search);
        again.node != nullptr) {
      return again;
    }
  }
  // In a large cluster, a size that nothing could be cleared for is not sought again by every
  // queue.
  const Ask& ask = search.ask;
  const bool unconstrained = ask.relax && !ask.request->group && ask.owner->app->avoided.empty();
  const std::pair kind(ask.request->size, search.reach);
  if (unconstrained && looksLeft_ < kLooks - kThoroughLooks && hopeless_.contains(kind)) {
    return {};
  }
  while (Allocation* candidate = advance(search.next, ask.request->need, search)) {
    auto& gathered = search.gathered[candidate->node->number];
    std::erase_if(gathered, [](const Allocation* each) { return each->killAt != kNever; });
    gathered.push_back(candidate);
    looksLeft_ -= std::min(looksLeft_, gathered.size());
    if (Clearing clearing = choose(*candidate->node, gathered, search); clearing.node != nullptr) {
      search.last = clearing.node;
      return clearing;
    }
  }
  if (unconstrained && !search.leftAny) {
    hopeless_.insert(kind);
  }
  return {};
}

VictimFinder::Clearing VictimFinder::findOn(Node& node, const Search& search) const {
  std::vector<Allocation*> present;
  std::ranges::copy_if(node.allocations, std::back_inserter(present), [&](const Allocation* each) {
    return !each->spared && turns_.contains(&leafOf(*each));
  });
  const auto turnOf = [&](const Allocation* each) {
    return std::pair(each->request->forMaster, turns_.at(&leafOf(*each)));
  };
  std::ranges::sort(present, [&](const Allocation* a, const Allocation* b) {
    return turnOf(a) != turnOf(b) ? turnOf(a) < turnOf(b) : Candidates::precedes(a, b);
  });
  return choose(node, present, search);
}

Allocation* VictimFinder::findUnder(const Share& parent, const Vector& shortfall,
                                    const Search& search) {
  for (Cursor cursor; Allocation* candidate = advance(cursor, shortfall, search);
       cursor = {cursor.turn + 1, 0}) {
    if (isWithin(&leafOf(*candidate), &parent)) {
      return candidate;
    }
  }
  return nullptr;
}

}  // namespace heddle::scheduler
