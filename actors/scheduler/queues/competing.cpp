#include "actors/scheduler/queues/competing.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "actors/scheduler/queues/blocking.hpp"

namespace heddle::scheduler {
namespace {

void setCompeting(UserShare& user, bool competes) {
  if (std::exchange(user.competes, competes) == competes) {
    return;
  }
  QueueShare& leaf = *user.leaf;
  const int64_t change = competes ? 1 : -1;
  leaf.competingUsers += change;
  leaf.competingWeight = leaf.competingUsers == 0
                             ? 0
                             : leaf.competingWeight + (user.weight * static_cast<double>(change));
  leaf.competingUse.add(user.used, change);
  unblockUsers(leaf);
}

bool capHasRoomFor(const Vector& amount, const UserCap& cap) {
  return std::ranges::all_of(cap.bounds, [&](const UserCap::Bound& bound) {
    return amount[bound.axis] == 0 || cap.used[bound.axis] + amount[bound.axis] <= bound.cap.most;
  });
}

bool capHasRoomForAny(const UserShare& user, const UserCap& cap) {
  return std::ranges::any_of(user.neededAtOnce,
                             [&](const auto& entry) { return capHasRoomFor(entry.first, cap); });
}

}  // namespace

void updateCompeting(Ask& ask) {
  UserShare& user = *ask.owner->user;
  UserCap* cap = ask.owner->app->cap;
  if (cap == nullptr) {
    setCompeting(user, user.waitingAsks > 0);
    return;
  }
  const int64_t atOnce = ask.slot ? ask.containersAtOnce() : 0;
  const int64_t before = std::exchange(ask.countedAtOnce, static_cast<uint32_t>(atOnce));
  if (before == atOnce) {
    return;
  }
  if (user.neededAtOnce.empty()) {
    cap->waitingShares.push_back(&user);
  }
  bool competes = user.competes;
  if (before > 0) {
    const auto entry = user.neededAtOnce.find(Vector().plus(ask.request->need, before));
    if (--entry->second == 0) {
      user.neededAtOnce.erase(entry);
      competes = competes && capHasRoomForAny(user, *cap);
    }
  }
  if (atOnce > 0) {
    const Vector amount = Vector().plus(ask.request->need, atOnce);
    ++user.neededAtOnce[amount];
    competes = competes || capHasRoomFor(amount, *cap);
  }
  if (user.neededAtOnce.empty()) {
    std::erase(cap->waitingShares, &user);
  }
  setCompeting(user, competes);
}

void updateCompeting(const UserCap& cap) {
  for (UserShare* user : cap.waitingShares) {
    setCompeting(*user, capHasRoomForAny(*user, cap));
  }
}

}  // namespace heddle::scheduler
