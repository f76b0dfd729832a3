#include "actors/scheduler/queues/activation.hpp"

#include <utility>

#include "actors/model/counts.hpp"
#include "actors/scheduler/queues/accounting.hpp"
#include "actors/scheduler/queues/caps.hpp"
#include "actors/scheduler/queues/turns.hpp"

namespace heddle::scheduler {
namespace {

std::pair<int64_t, uint32_t> turnOf(const App& app) {
  return {-int64_t{app.precedence}, app.id.number};
}

Obstacle checkMasterLimits(const App& app) {
  if (boundPassedByMaster(app) != nullptr) {
    return {Cause::kUserCap};
  }
  const UserShare& user = *app.masterShare->user;
  const QueueShare& leaf = *user.leaf;
  // A queue or user with no master may always start one, however small its share.
  const auto check = [&](Cause cause, const Vector& running, double limit) {
    const Partition& partition = *leaf.partition;
    const bool over =
        !running.isZero() && partition.dominantShare(running.plus(app.masterNeed)) > limit + 1e-6;
    return over ? Obstacle{cause, leaf.queue, partition.dominantShare(running), limit} : Obstacle();
  };
  const Obstacle queue = check(Cause::kMasterShare, leaf.masters, masterLimit(leaf));
  return queue ? queue : check(Cause::kUserMasterShare, user.masters, masterLimit(user));
}

}  // namespace

void Activation::add(App& app, bool alreadyStarted) {
  if (alreadyStarted) {
    setRunning(app, true);
  } else {
    waiting_.emplace(turnOf(app), &app);
    due_ = true;
  }
}

void Activation::remove(App& app) {
  waiting_.erase(turnOf(app));
  if (app.running) {
    setRunning(app, false);
    due_ = true;
  }
}

std::vector<App*> Activation::run(wire::Policy::Reader policy) {
  std::vector<App*> started;
  if (!std::exchange(due_, false)) {
    return started;
  }
  std::vector<App*> candidates;
  for (const auto& [turn, app] : waiting_) {
    if (!obstacleTo(*app, policy)) {
      candidates.push_back(app);
    }
  }
  for (const size_t index : orderOfTurns(candidates)) {
    if (App& app = *candidates[index]; !obstacleTo(app, policy)) {
      waiting_.erase(turnOf(app));
      setRunning(*started.emplace_back(&app), true);
    }
  }
  return started;
}

Obstacle Activation::obstacleTo(const App& app, wire::Policy::Reader policy) const {
  for (Queue* queue = app.queue; queue != nullptr; queue = queue->parent) {
    if (const int64_t most = queue->settings->getMaxRunningApps();
        most >= 0 && queue->runningApps >= most) {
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
      most >= 0 && have >= most) {
    return {Cause::kUserRunningApps, nullptr, have, most};
  }
  return app.masterShare == nullptr ? Obstacle() : checkMasterLimits(app);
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
