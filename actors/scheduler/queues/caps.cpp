#include "actors/scheduler/queues/caps.hpp"

#include <algorithm>
#include <utility>

#include "actors/scheduler/queues/blocking.hpp"
#include "actors/scheduler/queues/competing.hpp"
#include "actors/scheduler/queues/ranking.hpp"

namespace heddle::scheduler {
namespace {

void unblockCapped(UserCap& cap) {
  cap.eased = true;
  for (UserShare* share : cap.blockedShares) {
    share->cappedSizes = 0;
    rerank(*share);
  }
  cap.blockedShares.clear();
  for (const UserShare* share : cap.waitingShares) {
    share->leaf->partition->gangsDue = true;
  }
  unblockEach(cap.blockedAsks);
}

void findBounds(UserCap& cap, const Axes& axes) {
  cap.bounds.clear();
  for (const ResourceCap& setting : cap.settings) {
    if (const auto axis = axes.find(setting.resource)) {
      cap.bounds.push_back({*axis, setting});
      cap.bounds.back().cap.most *= fineUnitsIn(setting.resource);
    }
  }
}

int64_t leftUnder(const UserCap& cap, const UserCap::Bound& bound) {
  const size_t axis = bound.axis;
  return bound.cap.most - cap.used[axis] - cap.held[axis] - (*cap.unreported)[axis];
}

}  // namespace

void UserCaps::attach(App& app, wire::Policy::Reader policy, const Axes& axes) {
  auto row = byUser_.find(app.user);
  if (row == byUser_.end()) {
    auto settings = capsOf(policy, app.user);
    if (settings.empty()) {
      return;
    }
    row = byUser_.try_emplace(app.user).first;
    row->second.settings = std::move(settings);
    row->second.unreported = &unreported_;
    findBounds(row->second, axes);
  }
  app.cap = &row->second;
  ++app.cap->apps;
  for (const Allocation* allocation : app.allocations) {
    app.cap->used.add(allocation->request->need);
  }
  if (!app.allocations.empty()) {
    updateCompeting(*app.cap);
  }
}

void UserCaps::detach(App& app) {
  UserCap* cap = std::exchange(app.cap, nullptr);
  if (cap == nullptr) {
    return;
  }
  for (const Allocation* allocation : app.allocations) {
    cap->used.add(allocation->request->need, -1);
  }
  updateCompeting(*cap);
  unblockCapped(*cap);  // Also since some of its blocked shares may be about to go.
  if (--cap->apps == 0) {
    byUser_.erase(app.user);
  }
}

void UserCaps::resolve(const Axes& axes) {
  for (auto& [user, cap] : byUser_) {
    const auto before = std::exchange(cap.bounds, {});
    findBounds(cap, axes);
    if (!std::ranges::equal(before, cap.bounds, [](const auto& a, const auto& b) {
          return a.axis == b.axis && a.cap.resource == b.cap.resource;
        })) {
      updateCompeting(cap);
      unblockCapped(cap);
    }
  }
}

void UserCaps::onOffer(const std::string& node, bool isNew, wire::NodeState state,
                       const Vector& capacity) {
  if (state == wire::NodeState::SUSPECT) {
    if (isNew) {
      unreported_.add(unreportedNodes_[node] = capacity);
    }
  } else if (const auto entry = unreportedNodes_.extract(node)) {
    unreported_.add(entry.mapped(), -1);
    for (auto& [user, cap] : byUser_) {
      unblockCapped(cap);
    }
  }
}

void UserCaps::copyUnreportedNodes(const UserCaps& original) {
  unreportedNodes_ = original.unreportedNodes_;
  unreported_ = original.unreported_;
}

void UserCaps::retryReserving() {
  for (auto& [user, cap] : byUser_) {
    if (std::exchange(cap.eased, false)) {
      unblockEach(cap.unreservable);
    }
  }
}

void chargeCap(UserCap& cap, Vector UserCap::* sum, const Vector& amount, int64_t times) {
  (cap.*sum).add(amount, times);
  if (std::ranges::none_of(cap.bounds, [&](const auto& bound) { return amount[bound.axis] > 0; })) {
    return;
  }
  if (sum == &UserCap::used) {
    updateCompeting(cap);
  }
  if (times < 0) {
    unblockCapped(cap);
  }
}

const UserCap::Bound* boundPassedBy(const Ask& ask, int64_t more) {
  const UserCap& cap = *ask.owner->app->cap;
  for (const UserCap::Bound& bound : cap.bounds) {
    if (const int64_t need = ask.request->need[bound.axis];
        need > 0 && need * more > leftUnder(cap, bound)) {
      return &bound;
    }
  }
  return nullptr;
}

int64_t countWithinCap(const Ask& ask, int64_t count, const Vector& besides) {
  const UserCap* cap = ask.owner->app->cap;
  if (cap == nullptr) {
    return count;
  }
  for (const UserCap::Bound& bound : cap->bounds) {
    if (const int64_t need = ask.request->need[bound.axis]; need > 0) {
      const int64_t left = leftUnder(*cap, bound) + cap->held[bound.axis] - besides[bound.axis];
      count = std::clamp<int64_t>(left / need, 0, count);
    }
  }
  return count - (count % ask.containersAtOnce());
}

Vector roomWithinCap(const App& app, Vector room) {
  if (app.cap != nullptr) {
    for (const UserCap::Bound& bound : app.cap->bounds) {
      room.set(bound.axis,
               std::min(room[bound.axis], std::max<int64_t>(0, leftUnder(*app.cap, bound))));
    }
  }
  return room;
}

// As in a queue, masters may have only a share, so that they leave room for their own workers.
const UserCap::Bound* boundPassedByMaster(const App& app, int64_t ahead) {
  const double share = app.queue->settings->getMasterShare();
  if (app.cap == nullptr || share < 0) {
    return nullptr;
  }
  for (const UserCap::Bound& bound : app.cap->bounds) {
    const int64_t need = app.masterNeed[bound.axis];
    const int64_t running = app.cap->masters[bound.axis] + (need * ahead);
    if (running > 0 && need > 0 &&
        static_cast<double>(running + need) > share * static_cast<double>(bound.cap.most)) {
      return &bound;
    }
  }
  return nullptr;
}

void blockByCap(Ask& ask) {
  UserCap& cap = *ask.owner->app->cap;
  const bool mayReserve = std::exchange(ask.mayReserve, false);
  if (ask.sizeBit == kOtherSizes) {
    blockAlone(cap.blockedAsks, ask);
  } else {
    if (mayReserve) {
      addToWaitList(cap.unreservable, ask);
    }
    UserShare* share = ask.owner->user;
    // If the cap has room for none of their asks, the others need not each try to reserve.
    share->cappedSizes |= ask.sizeBit | (share->competes ? 0 : kMayReserve);
    if (std::ranges::find(cap.blockedShares, share) == cap.blockedShares.end()) {
      cap.blockedShares.push_back(share);
    }
  }
  rerank(ask);
}

}  // namespace heddle::scheduler
