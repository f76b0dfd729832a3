#include "actors/scheduler/victims.hpp"

#include <cmath>

#include "actors/scheduler/placement.hpp"
#include "actors/scheduler/turns.hpp"

namespace heddle::scheduler {
namespace {

Vector sumWithin(const std::vector<Allocation*>& allocations, const Share& share) {
  Vector sum;
  for (const Allocation* allocation : allocations) {
    sum.add(allocation->request->need, isWithin(&leafOf(*allocation), &share) ? 1 : 0);
  }
  return sum;
}

}  // namespace

VictimFinder::VictimFinder(const Partition& partition, const Standings& standings,
                           const std::vector<App*>& apps, wire::Preemption::Reader settings)
    : standings_(standings) {
  assessDebts(partition, apps, settings);
  listCandidates(partition, apps);
}

void VictimFinder::assessDebts(const Partition& partition, const std::vector<App*>& apps,
                               wire::Preemption::Reader settings) {
  Vector owedByAll;
  for (const App* app : apps) {
    const Share& leaf = *app->queue->shares[partition.number];
    const Standing& standing = standings_.at(&leaf);
    if (const auto [debt, isNew] = debts_.try_emplace(&leaf);
        isNew && leaf.rules.getPreemptable()) {
      debt->second.allowance = standing.used.without(standing.ideal);
      debt->second.leavingBefore = leaf.leaving;
      owedByAll.add(debt->second.allowance);
      for (size_t axis = 0; axis < standing.used.width(); ++axis) {
        debt->second.pays |=
            partition.worth[axis] > 0 &&
            static_cast<double>(standing.used[axis]) >
                static_cast<double>(standing.guarantee[axis]) * (1 + settings.getTolerance());
      }
    }
  }
  for (auto& [leaf, debt] : debts_) {
    for (size_t axis = 0; axis < debt.allowance.width(); ++axis) {
      const double scale =
          std::min(1.0, settings.getRoundLimit() * static_cast<double>(partition.total[axis]) /
                            static_cast<double>(std::max<int64_t>(1, owedByAll[axis])));
      const double allowed = static_cast<double>(debt.allowance[axis]) * scale * settings.getPace();
      debt.allowance.set(
          axis, allowed > 0 ? std::max<int64_t>(1, static_cast<int64_t>(allowed + 1e-6)) : 0);
    }
  }
}

// The queue that is furthest over first; in it, the application that would be served last; in that,
// the highest priority number and the newest. Masters come after all else.
void VictimFinder::listCandidates(const Partition& partition, const std::vector<App*>& apps) {
  std::vector<const AppShare*> owners;
  for (const App* app : apps) {
    for (const auto& share : app->shares) {
      if (share->partition == &partition && debts_.at(share->user->leaf).pays) {
        owners.push_back(share.get());
      }
    }
  }
  const auto excessOf = [&](const AppShare* share) {
    const Share& leaf = *share->user->leaf;
    return std::pair(partition.measure(leaf.used) / std::max(1.0, leaf.guaranteed),
                     leaf.queue->number);
  };
  std::ranges::sort(owners, [&](const AppShare* a, const AppShare* b) {
    return excessOf(a) != excessOf(b) ? excessOf(b) < excessOf(a) : rankOf(*b) < rankOf(*a);
  });
  for (const AppShare* share : owners) {
    const auto first = static_cast<ptrdiff_t>(candidates_.size());
    std::ranges::copy_if(
        share->app->allocations, std::back_inserter(candidates_),
        [&](const Allocation* each) { return each->owner == share && !each->spared; });
    std::sort(candidates_.begin() + first, candidates_.end(),
              [](const Allocation* a, const Allocation* b) {
                return std::tie(a->request->key.priority, a->id) >
                       std::tie(b->request->key.priority, b->id);
              });
  }
  std::ranges::stable_partition(candidates_,
                                [](const Allocation* each) { return !each->request->forMaster; });
  for (size_t index = 0; index < candidates_.size(); ++index) {
    order_[candidates_[index]] = index;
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

bool VictimFinder::mayTake(const Allocation& victim, const Vector& shortfall,
                           const std::vector<Allocation*>& taken, const Search& search) const {
  const Share& leaf = leafOf(victim);
  const Share& taker = leafOf(search.ask);
  const Partition& partition = *leaf.partition;
  const Vector& size = victim.request->need;
  const auto remaining = [&](const Share& share) {
    return standings_.at(&share).used.without(share.leaving).without(sumWithin(taken, share));
  };
  if (victim.killAt != kNever || &leaf == &taker ||
      (search.reach == Reach::kForStarter && remaining(leaf) == size)) {
    return false;
  }
  if (victim.request->forMaster && partition.measure(leaf.masters.without(leaf.mastersLeaving)) <=
                                       leaf.guaranteed * leaf.rules.getMasterShare()) {
    return false;
  }
  if (search.reach == Reach::kOverGuarantee && !staysWithinGuarantee(search.ask, leaf)) {
    return false;
  }
  const Debt& debt = debts_.at(&leaf);
  for (size_t axis = 0; axis < size.width(); ++axis) {
    if (size[axis] == 0 || shortfall[axis] == 0) {
      continue;
    }
    const bool overIdeal = remaining(leaf)[axis] > standings_.at(&leaf).ideal[axis];
    const bool paidEnough =
        overIdeal && leaf.leaving[axis] - debt.leavingBefore[axis] >= debt.allowance[axis];
    bool isOver = !paidEnough && (overIdeal || search.reach == Reach::kOverGuarantee);
    for (const Share* level = &leaf;
         search.reach == Reach::kOverGuarantee && !isWithin(&taker, level); level = level->parent) {
      isOver = isOver && remaining(*level)[axis] > standings_.at(level).guarantee[axis];
    }
    if (isOver) {
      return true;
    }
  }
  return false;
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
  for (; search.next < candidates_.size() && looksLeft_ > 0; ++search.next) {
    Allocation* candidate = candidates_[search.next];
    if (!mayTake(*candidate, search.ask.request->need, {}, search)) {
      --looksLeft_;
      continue;
    }
    auto& gathered = search.gathered[candidate->node->number];
    std::erase_if(gathered, [](const Allocation* each) { return each->killAt != kNever; });
    gathered.push_back(candidate);
    looksLeft_ -= std::min(looksLeft_, gathered.size());
    if (Clearing clearing = choose(*candidate->node, gathered, search); clearing.node != nullptr) {
      ++search.next;
      search.last = clearing.node;
      return clearing;
    }
  }
  if (unconstrained) {
    hopeless_.insert(kind);
  }
  return {};
}

VictimFinder::Clearing VictimFinder::findOn(Node& node, const Search& search) const {
  std::vector<Allocation*> present;
  std::ranges::copy_if(node.allocations, std::back_inserter(present),
                       [&](const Allocation* each) { return order_.contains(each); });
  std::ranges::sort(present, {}, [&](const Allocation* each) { return order_.at(each); });
  return choose(node, present, search);
}

Allocation* VictimFinder::findUnder(const Share& parent, const Vector& shortfall,
                                    const Search& search) {
  for (size_t index = 0; index < candidates_.size() && looksLeft_ > 0; ++index, --looksLeft_) {
    if (isWithin(&leafOf(*candidates_[index]), &parent) &&
        mayTake(*candidates_[index], shortfall, {}, search)) {
      return candidates_[index];
    }
  }
  return nullptr;
}

}  // namespace heddle::scheduler
