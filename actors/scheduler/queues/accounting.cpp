#include "actors/scheduler/queues/accounting.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "actors/scheduler/queues/blocking.hpp"
#include "actors/scheduler/queues/cohorts.hpp"
#include "actors/scheduler/queues/competing.hpp"
#include "actors/scheduler/queues/ranking.hpp"

namespace heddle::scheduler {
namespace {

void countWaiting(UserShare& user, int64_t change) {
  const bool before = user.waitingAsks > 0;
  user.waitingAsks += change;
  if (before != (user.waitingAsks > 0)) {
    QueueShare& leaf = *user.leaf;
    leaf.waitingUsers += change;
    leaf.waitingSince = leaf.waitingUsers == 0 ? kNever : leaf.waitingSince;
  }
}

// Counts one more ask of this size, and returns the size's bit. Asks that the calendar treats
// differently have different bits, so that one which finds no room does not block the other.
SizeSet takeSizeBit(Partition& partition, const Request& request, uint64_t calendarKind) {
  if (request.gang) {
    return kOtherSizes;  // Each that is woken must get its turn, or the next would sleep on.
  }
  const Vector& size = request.need;
  auto& sizes = partition.sizes;
  auto entry = std::ranges::find_if(sizes, [&](const Partition::SizeInDemand& each) {
    return each.size == size && each.calendarKind == calendarKind && each.gpus == request.gpus;
  });
  if (entry == sizes.end()) {
    entry = sizes.size() < kSizeBits
                ? sizes.emplace(sizes.end())
                : std::ranges::find(sizes, size_t{0}, &Partition::SizeInDemand::asks);
    if (entry == sizes.end()) {
      return kOtherSizes;
    }
    entry->size = size;
    entry->calendarKind = calendarKind;
    entry->gpus = request.gpus;
    // The bit may still be blocked from when it stood for another size.
    if (const SizeSet bit = SizeSet{1} << (entry - sizes.begin());
        (partition.everBlocked & bit) != 0) {
      unblockPartition(partition);
    }
  }
  ++entry->asks;
  return SizeSet{1} << (entry - sizes.begin());
}

void releaseSizeBit(const Ask& ask) {
  if (ask.sizeBit != kOtherSizes) {
    --ask.owner->partition->sizes[std::countr_zero(ask.sizeBit)].asks;
  }
}

void startWaiting(Ask& ask) {
  AppShare& owner = *ask.owner;
  Partition& partition = *owner.partition;
  ask.calendarKind = calendarKindOf(ask);
  ask.sizeBit = takeSizeBit(partition, *ask.request, ask.calendarKind);
  // The bit may have stood for another size, and the cap may have room for this one.
  ask.owner->user->cappedSizes &= ~(ask.sizeBit | kMayReserve);
  ask.slot = static_cast<uint32_t>(owner.asks.add(&ask));
  ask.blocked = false;
  ask.mayReserve = true;
  ask.roundsBefore = partition.rounds;
  ask.whyNoVictims = NoPreemption::kUnknown;
  ask.searchBackoff = 0;
  ask.reservingSince = kNever;
  ask.whyNoneFromUsers.reset();
  listForFiling(ask);
  partition.timeLimitedAsks += ask.request->timeLimitMs > 0 ? 1 : 0;
  partition.waitingGangs += ask.request->gang ? 1 : 0;
  if (ask.request->forMaster && owner.app->attempt > 1) {
    partition.restartedMasters.emplace(owner.app->id.number, &ask);
  }
  rerank(ask);
  ++partition.waitingAsks;
  countWaiting(*owner.user, 1);
}

void stopWaiting(Ask& ask) {
  AppShare& owner = *ask.owner;
  Partition& partition = *owner.partition;
  releaseSizeBit(ask);
  owner.asks.remove(*std::exchange(ask.slot, std::nullopt));
  forgetFiling(ask);
  partition.timeLimitedAsks -= ask.request->timeLimitMs > 0 ? 1 : 0;
  partition.waitingGangs -= ask.request->gang ? 1 : 0;
  if (ask.request->forMaster) {
    partition.restartedMasters.erase(owner.app->id.number);
  }
  rerank(owner);
  --partition.waitingAsks;
  countWaiting(*owner.user, -1);
}

void countWaitingMemory(Ask& ask, int64_t mib) {
  AppShare& owner = *ask.owner;
  owner.waitingMib += mib - std::exchange(ask.countedMib, mib);
  if (ask.slot && owner.user->leaf->weighsSize) {
    rerank(owner);
  }
}

}  // namespace

void updateWaiting(Ask& ask) {
  const bool waits = ask.count > 0 && ask.owner->app->running;
  countWaitingMemory(ask, waits ? ask.count * ask.request->need[kMemoryAxis] : 0);
  ++ask.owner->partition->askChanges;
  if (waits != ask.slot.has_value()) {
    (waits ? startWaiting : stopWaiting)(ask);
    updateCompeting(ask);
  } else if (waits) {
    reviewFiling(ask);
    if (ask.request->gang) {
      updateCompeting(ask);
    }
  }
}

bool updateCalendarKind(Ask& ask) {
  const uint64_t kind = calendarKindOf(ask);
  if (std::exchange(ask.calendarKind, kind) == kind) {
    return false;
  }
  releaseSizeBit(ask);
  ask.sizeBit = takeSizeBit(*ask.owner->partition, *ask.request, kind);
  ask.owner->user->cappedSizes &= ~ask.sizeBit;  // The bit may have stood for another size.
  reviewFiling(ask);
  rerank(ask);
  return true;
}

void listIfUsing(AppShare& share) {
  auto& listed = share.user->leaf->appsWithUse;
  if (share.used.isZero()) {
    listed.erase(share.app->id.number);
  } else {
    listed.try_emplace(share.app->id.number, &share);
  }
}

void charge(AppShare& share, const Vector& amount, int64_t times) {
  UserShare& user = *share.user;
  const bool wasIdle = share.used.isZero();
  share.used.add(amount, times);
  user.used.add(amount, times);
  if (user.competes) {
    user.leaf->competingUse.add(amount, times);
  }
  if (user.leaf->order == wire::Order::DRF && wasIdle != share.used.isZero()) {
    listIfUsing(share);
  }
  for (QueueShare* level = user.leaf; level != nullptr; level = level->parent) {
    level->used.add(amount, times);
    if (level->past != nullptr) {
      notePastUse(*level);
    }
    if (times < 0 && (level->blockedByMax.sizes != 0 || !level->blockedByMax.asks.empty())) {
      unblockAll(level->blockedByMax);
    }
  }
  share.partition->gangsDue |= times < 0;
  unblockUsers(*user.leaf);
  rerank(share);
}

}  // namespace heddle::scheduler
