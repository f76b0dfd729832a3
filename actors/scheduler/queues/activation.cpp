#include "actors/scheduler/queues/activation.hpp"

#include <algorithm>
#include <utility>

#include "actors/model/counts.hpp"
#include "actors/scheduler/queues/accounting.hpp"
#include "actors/scheduler/queues/caps.hpp"
#include "actors/scheduler/queues/turns.hpp"

namespace heddle::scheduler {
namespace {

Obstacle checkMasterLimits(const App& app, int64_t ahead) {
  if (boundPassedByMaster(app, ahead) != nullptr) {
    return {Cause::kUserCap};
  }
  const UserShare& user = *app.masterShare->user;
  const QueueShare& leaf = *user.leaf;
  // A queue or user with no master may always start one, however small its share.
  const auto check = [&](Cause cause, const Vector& masters, double limit) {
    const Vector running = masters.plus(app.masterNeed, ahead);
    const Partition& partition = *leaf.partition;
    const bool over =
        !running.isZero() && partition.dominantShare(running.plus(app.masterNeed)) > limit + 1e-6;
    return over ? Obstacle{cause, leaf.queue, partition.dominantShare(running), limit} : Obstacle();
  };
  const Obstacle queue = check(Cause::kMasterShare, leaf.masters, masterLimit(leaf));
  return queue ? queue : check(Cause::kUserMasterShare, user.masters, masterLimit(user));
}

}  // namespace

Activation::Kind::Kind(const App& app)
    : queue(app.queue->number),
      user(app.user),
      masterPartition(app.masterPartition == nullptr ? 0 : app.masterPartition->number + 1),
      masterNeed(app.masterNeed) {}

bool Activation::Kind::operator<(const Kind& other) const {
  return masterNeed == other.masterNeed
             ? std::tie(queue, user, masterPartition) <
                   std::tie(other.queue, other.user, other.masterPartition)
             : AxisByAxis()(masterNeed, other.masterNeed);
}

Activation::Place Activation::placeOf(const App& app) {
  return {-int64_t{app.precedence}, -int64_t{app.priority}, app.id.number};
}

void Activation::add(App& app, bool alreadyStarted) {
  if (alreadyStarted) {
    setRunning(app, true);
  } else {
    waiting_[Kind(app)].emplace(placeOf(app), &app);
    due_ = true;
  }
}

void Activation::remove(App& app) {
  if (app.running) {
    setRunning(app, false);
    due_ = true;
  } else {
    stopWaiting(app);
  }
}

void Activation::stopWaiting(const App& app) {
  if (const auto kind = waiting_.find(Kind(app)); kind != waiting_.end()) {
    kind->second.erase(placeOf(app));
    if (kind->second.empty()) {
      waiting_.erase(kind);
    }
  }
}

// Of each kind, as many as could start if no others did. By precedence, and then oldest first.
std::vector<App*> Activation::candidates(wire::Policy::Reader policy) {
  std::vector<App*> all;
  for (const auto& [kind, apps] : waiting_) {
    for (int64_t ahead = 0; const auto& [place, app] : apps) {
      ++steps_;
      if (obstacleTo(*app, policy, ahead++)) {
        break;
      }
      all.push_back(app);
    }
  }
  std::ranges::sort(
      all, {}, [](const App* app) { return std::pair(-int64_t{app->precedence}, app->id.number); });
  return all;
}

std::vector<App*> Activation::run(wire::Policy::Reader policy) {
  std::vector<App*> started;
  if (!std::exchange(due_, false)) {
    return started;
  }
  const std::vector<App*> apps = candidates(policy);
  for (const size_t index : orderOfTurns(apps)) {
    if (App& app = *apps[index]; !obstacleTo(app, policy)) {
      stopWaiting(app);
      setRunning(*started.emplace_back(&app), true);
    }
  }
  return started;
}

Obstacle Activation::obstacleTo(const App& app, wire::Policy::Reader policy, int64_t ahead) const {
  for (Queue* queue = app.queue; queue != nullptr; queue = queue->parent) {
    if (const int64_t most = queue->settings->getMaxRunningApps();
        most >= 0 && queue->runningApps + ahead >= most) {
      return {Cause::kRunningApps, queue, static_cast<double>(queue->runningApps),
              static_cast<double>(most)};
    }
  }
  auto most = static_cast<double>(policy.getMaxRunningAppsPerUser());
  for (const auto entry : policy.getUsers()) {
    most = view(entry.getUser()) == app.user ? entry.getValue() : most;
  }
  const auto running = runningByUser_.find(app.user);
  if (const auto have = static_cast<double>(running == runningByUser_.end() ? 0 : running->second);
      most >= 0 && have + static_cast<double>(ahead) >= most) {
    return {Cause::kUserRunningApps, nullptr, have, most};
  }
  return app.masterShare == nullptr ? Obstacle() : checkMasterLimits(app, ahead);
}

void Activation::setRunning(App& app, bool running) {
  const int64_t change = running ? 1 : -1;
  app.running = running;
  for (Queue* queue = app.queue; queue != nullptr; queue = queue->parent) {
    queue->runningApps += change;
  }
  addTo(runningByUser_, app.user, change);
  if (app.masterShare != nullptr) {
    app.masterShare->user->masters.add(app.masterNeed, change);
    app.masterShare->user->leaf->masters.add(app.masterNeed, change);
    if (app.cap != nullptr) {
      app.cap->masters.add(app.masterNeed, change);
    }
  }
  for (const auto& [key, ask] : app.asks) {
    updateWaiting(*ask);
  }
}

}  // namespace heddle::scheduler
