#include "actors/scheduler/placement/calendar/entry_rules.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <tuple>
#include <utility>

#include "actors/policy/time_bounds.hpp"
#include "actors/scheduler/state/node_gpus.hpp"

namespace heddle::scheduler {
namespace {

bool endsBeforeEntry(const Allocation& allocation, const Entry& entry) {
  return !entry.active && allocation.endsBy <= entry.beginsAt - kUsualGrace.count();
}

// What each entry has of a node at one time, and its holders have yet to use.
using SetAside = std::vector<std::pair<const Entry*, Vector>>;

// At the beginning of `when`, or with null now.
SetAside setAsideAt(const Entry* when, const Node& node) {
  SetAside all;
  for (const Zone::Part& part : node.zone->parts) {
    const Entry& entry = *part.entry;
    if (when == nullptr || when->active
            ? entry.active
            : entry.beginsAt <= when->beginsAt && when->beginsAt < entry.endsAt) {
      all.emplace_back(&entry, part.whole ? node.capacity : part.amounts[node.zoneSlot]);
    }
  }
  return all;
}

// Takes what a container needs from the entries that it holds. Returns what they do not cover.
Vector takeFromSetAside(SetAside& all, const Allocation& allocation) {
  Vector rest = allocation.request->need;
  for (auto& [entry, left] : all) {
    if (entry->isHeldBy(*allocation.owner->app)) {
      const Vector taken = rest.cappedAt(left);
      left.add(taken, -1);
      rest.add(taken, -1);
    }
  }
  return rest;
}

// What is set aside, and what the containers that stay need beyond that.
Vector wantedOfNode(SetAside all, const Node& node, const std::set<const Allocation*>& leaving) {
  Vector sum;
  for (const auto& [entry, amount] : all) {
    sum.add(amount, 1);
  }
  for (const Allocation* allocation : node.allocations) {
    if (!leaving.contains(allocation)) {
      sum.add(takeFromSetAside(all, *allocation), 1);
    }
  }
  return sum;
}

Vector unusedByHolders(const Entry* when, const Node& node, const App* app) {
  SetAside all = setAsideAt(when, node);
  for (const Allocation* allocation : node.allocations) {
    if (when == nullptr || !endsBeforeEntry(*allocation, *when)) {
      takeFromSetAside(all, *allocation);
    }
  }
  Vector sum;
  for (const auto& [entry, left] : all) {
    sum.add(left, app != nullptr && entry->isHeldBy(*app) ? 0 : 1);
  }
  return sum;
}

// Gives what is set aside to its holders' containers, oldest first, as far as each fits whole.
// Returns the others, oldest first, and leaves in `all` what none of them got.
std::vector<const Allocation*> outsideOf(SetAside& all, const Node& node) {
  std::vector<const Allocation*> oldestFirst(node.allocations.begin(), node.allocations.end());
  std::ranges::sort(oldestFirst, {},
                    [](const Allocation* each) { return std::tie(each->startedAt, each->id); });
  std::vector<const Allocation*> outside;
  for (const Allocation* each : oldestFirst) {
    SetAside after = all;
    if (takeFromSetAside(after, *each).isZero()) {
      all = std::move(after);
    } else {
      outside.push_back(each);
    }
  }
  return outside;
}

// The earliest binding entry that has the whole node, or has an amount for which `passes` is false.
template <class Passes>
const Entry* firstBinding(const Ask& ask, const Node& node, const Passes& passes) {
  if (!hasEntries(node)) {
    return nullptr;
  }
  const ZoneView seen(*node.zone, ask);
  const Entry* first = nullptr;
  for (const Zone::Part& part : node.zone->parts) {
    const Entry& entry = *part.entry;
    if ((first == nullptr || entry.beginsAt < first->beginsAt) && seen.binds(entry) &&
        (part.whole || !passes(entry))) {
      first = &entry;
    }
  }
  return first;
}

// An entry's GPUs are whole ones, which the sums would let shares break into.
bool leavesWholeGpus(const Entry& entry, const Ask& ask, const Node& node, int64_t count) {
  const Gpus& gpus = ask.request->gpus;
  if (gpus.milli == 0 || node.gpus == nullptr ||
      (!gpus.isShare() && node.gpus->taken.partlyTaken() == 0)) {
    return true;
  }
  GpuSet then = gpusAfterPlacing(node, gpus, count);
  for (const Allocation* each : node.allocations) {
    then.take(each->gpuMask, each->request->gpus, endsBeforeEntry(*each, entry) ? -1 : 0);
  }
  return std::popcount(then.idle()) >=
         unusedByHolders(&entry, node, ask.owner->app)[node.gpus->axis] / Gpus::kWhole;
}

using Leaving = std::vector<std::pair<const Allocation*, const Entry*>>;

// Adds the shares of others that keep entries from having whole GPUs, the emptiest GPUs' first.
void addSharesInTheWay(const SetAside& unused, const Node& node, Leaving& leaving) {
  int64_t wanted = 0;
  const Entry* waiting = nullptr;
  for (const auto& [entry, left] : unused) {
    wanted += left[node.gpus->axis] / Gpus::kWhole;
    waiting = left[node.gpus->axis] >= Gpus::kWhole ? entry : waiting;
  }
  const auto stays = [&](const Allocation& each) {
    return std::ranges::count(leaving, &each, &Leaving::value_type::first) == 0;
  };
  const GpuSet left = gpusBeside(node, stays);
  GpuMask shared = left.partlyTaken();
  for (const Allocation* each : node.allocations) {
    const auto isOwn = [&](const auto& one) { return one.first->isHeldBy(*each->owner->app); };
    shared &= stays(*each) && std::ranges::any_of(unused, isOwn) ? ~each->gpuMask : ~GpuMask{0};
  }
  std::vector<size_t> inTurn;
  forEachGpu(shared, [&](size_t gpu) { inTurn.push_back(gpu); });
  std::ranges::stable_sort(inTurn, {}, [&](size_t gpu) { return left.takenOf(gpu); });
  inTurn.resize(std::clamp<int64_t>(wanted - std::popcount(left.idle()), 0, std::ssize(inTurn)));
  for (const size_t gpu : inTurn) {
    for (const Allocation* each : node.allocations) {
      if (each->gpuMask == GpuMask{1} << gpu && stays(*each)) {
        leaving.emplace_back(each, waiting);
      }
    }
  }
}

bool holdFitsDuring(const Entry& entry, const Hold& hold, const Hold::Part& part) {
  return hold.ask->request->need.fitsBeside({}, part.count,
                                            roomDuring(entry, *part.node, hold.ask->owner->app));
}

}  // namespace

ZoneView::ZoneView(const Zone& zone, const Ask& seenBy) : ask(seenBy), app(*seenBy.owner->app) {
  for (const Zone::Part& part : zone.parts) {
    if (part.entry->isHeldBy(app)) {
      holdsAny = true;
      holdsActive = holdsActive || part.entry->active;
    }
  }
}

bool ZoneView::binds(const Entry& entry) const {
  // Otherwise a later entry could keep work with no time limit out of its own reservation.
  const bool ignoresLaterOnes = holdsActive && ask.request->timeLimitMs == 0;
  const bool runsIntoIt =
      !ignoresLaterOnes &&
      ask.owner->partition->calendar->now + runTimeOf(ask, entry) > entry.beginsAt;
  return (entry.active || runsIntoIt) && !(holdsAny && entry.isHeldBy(app));
}

const Entry* entryInTheWay(const Ask& ask, const Node& node, const Vector& size) {
  return firstBinding(ask, node, [&](const Entry& entry) {
    return size.fitsBeside(node.held, 1, roomDuring(entry, node, ask.owner->app)) &&
           leavesWholeGpus(entry, ask, node, ask.request->need.timesIn(size));
  });
}

bool entriesAllow(HoldKind kind, const Ask& ask, const Node& node) {
  return firstBinding(ask, node, [&](const Entry& entry) {
           return kind == HoldKind::kClaim &&
                  (entry.active || ask.request->need.fitsBeside(
                                       node.held, 1, roomDuring(entry, node, ask.owner->app)));
         }) == nullptr;
}

bool entriesKeep(const Hold& hold) {
  return std::ranges::all_of(hold.parts, [&](const Hold::Part& part) {
    return firstBinding(*hold.ask, *part.node, [&](const Entry& entry) {
             return hold.isClaim() && (entry.active || holdFitsDuring(entry, hold, part));
           }) == nullptr;
  });
}

bool entriesLeaveRoomFor(const Hold& hold) {
  if (hold.ask->owner->partition->calendar == nullptr) {
    return true;
  }
  return std::ranges::all_of(hold.parts, [&](const Hold::Part& part) {
    return firstBinding(*hold.ask, *part.node, [&](const Entry& entry) {
             return holdFitsDuring(entry, hold, part) &&
                    leavesWholeGpus(entry, *hold.ask, *part.node, 0);
           }) == nullptr;
  });
}

Vector roomDuring(const Entry& entry, const Node& node, const App* app) {
  Vector room = node.capacity.plus(node.used, -1).plus(unusedByHolders(&entry, node, app), -1);
  for (const Allocation* allocation : node.allocations) {
    room.add(allocation->request->need, endsBeforeEntry(*allocation, entry) ? 1 : 0);
  }
  return room;
}

Vector setAsideOn(const Node& node, const App* app) {
  return hasEntries(node) ? unusedByHolders(nullptr, node, app) : Vector();
}

bool runsInSetAsideSpace(const Allocation& allocation) {
  const Node& node = *allocation.node;
  if (!hasEntries(node) || std::ranges::none_of(node.zone->parts, [&](const Zone::Part& part) {
        return part.entry->active && part.entry->isHeldBy(*allocation.owner->app);
      })) {
    return false;
  }
  SetAside all = setAsideAt(nullptr, node);
  return std::ranges::count(outsideOf(all, node), &allocation) == 0;
}

Millis endKeepingEntries(const Allocation& allocation, Millis wanted) {
  const Node& node = *allocation.node;
  if (!hasEntries(node)) {
    return wanted;
  }
  const App& app = *allocation.owner->app;
  const Millis now = node.partition->calendar->now;
  const bool unlimited = wanted == kNever;
  for (const Zone::Part& part : node.zone->parts) {
    const Entry& entry = *part.entry;
    if (endsBeforeEntry(allocation, entry) && !entry.isHeldBy(app) &&
        (!unlimited || now + entry.lead > entry.beginsAt) &&
        (part.whole || !allocation.request->need.fitsIn(roomDuring(entry, node, &app)))) {
      wanted = std::min(wanted, entry.beginsAt - kUsualGrace.count());
    }
  }
  return wanted;
}

// Others' work goes before what holders run beyond their amounts. Masters go last of each, and the
// newest first.
std::vector<std::pair<const Allocation*, const Entry*>> containersInTheWay(const Node& node) {
  SetAside all = hasEntries(node) ? setAsideAt(nullptr, node) : SetAside();
  if (all.empty()) {
    return {};
  }
  const auto drains = [](const auto& one) { return isDrain(*one.first->record); };
  if (std::ranges::any_of(all, drains)) {
    std::erase_if(all, std::not_fn(drains));  // An entry that ends late shields nothing from it.
  }
  SetAside unused = all;
  const std::vector<const Allocation*> outside = outsideOf(unused, node);
  const auto isHolder = [&](const Allocation* each) {
    return std::ranges::any_of(
        all, [&](const auto& one) { return one.first->isHeldBy(*each->owner->app); });
  };
  std::vector<const Allocation*> inTurn(outside.rbegin(), outside.rend());
  std::ranges::stable_sort(inTurn, {}, [&](const Allocation* each) {
    return std::pair(isHolder(each), each->request->forMaster);
  });
  std::set<const Allocation*> chosen;
  Vector wanted = wantedOfNode(all, node, chosen);
  Leaving leaving;
  for (const Allocation* each : inTurn) {
    const auto other = std::ranges::find_if(
        all, [&](const auto& one) { return !one.first->isHeldBy(*each->owner->app); });
    const Vector excess = wanted.without(node.capacity);
    if (other == all.end() || excess.isZero()) {
      continue;
    }
    // What a holder leaves within its own amount is of no use to another entry.
    chosen.insert(each);
    const Vector after =
        isHolder(each) ? wantedOfNode(all, node, chosen) : wanted.plus(each->request->need, -1);
    if (excess.cappedAt(wanted.without(after)).isZero()) {
      chosen.erase(each);
    } else {
      wanted = after;
      leaving.emplace_back(each, other->first);
    }
  }
  if (node.gpus != nullptr) {
    addSharesInTheWay(unused, node, leaving);
  }
  return leaving;
}

}  // namespace heddle::scheduler
