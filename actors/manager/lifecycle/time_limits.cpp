#include "actors/manager/lifecycle/time_limits.hpp"

#include <algorithm>
#include <vector>

#include "actors/manager/lifecycle/master_kinds.hpp"
#include "actors/model/error.hpp"
#include "actors/model/keeper_version.hpp"
#include "actors/model/text.hpp"

namespace heddle::manager {
namespace {

// After a restart, this gives the scheduler the time to make its reservations again.
constexpr int kTicksToFirstAsk = 2;
constexpr int kTicksBetweenAsks = 5;

uint64_t wantedLimitOf(const App& app) {
  return app.spec->getCommand().getTimeLimitMs();
}

bool takesTimeLimits(const Node* node) {
  return node != nullptr && node->agent != Address::kNobody &&
         node->keeperVersion >= kKeeperVersionForSignals;
}

}  // namespace

bool followsSpec(const App& app, wire::Container::Reader container) {
  return traitsOf(app.kind).runsTasks || container.getHoldsMaster();
}

Report explainTimeOut(const Cluster& cluster, wire::ContainerReport::Reader ended) {
  const App* app = cluster.apps().find(ContainerId::of(ended).app);
  const uint64_t limitMs = std::min(ended.getContainer().getTimeLimitMs(), limits::kTimeLimitMs);
  // A master may launch a worker with a shorter limit than it was granted.
  if (app == nullptr || app->finished() || limitMs == 0 ||
      ended.getFinishedAt() < ended.getStartedAt() + limitMs) {
    return Report(ended);
  }
  const QueueSettings queue = cluster.policy().queue(app->queue);
  const bool isMost = limitMs == queue->getMaxTimeLimitMs();
  if (!isMost && limitMs != queue->getDefaultTimeLimitMs()) {
    return Report(ended);
  }
  const std::string text = fmt::format(
      "it ran for {}, the {} of queue '{}'; {}", durationText(std::chrono::milliseconds(limitMs)),
      isMost ? "max_time_limit" : "default_time_limit", app->queue,
      isMost ? "split the work, or choose another queue" : "ask for longer with --time-limit");
  return Report(ended).with([&](auto out) { out.getExit().setDiagnostics(text); });
}

void TimeLimits::requireChangeable(const App& app) const {
  for (const ContainerId& id : app.containers->ids) {
    if (const Node* node = nodeRunning(app, id);
        node != nullptr && node->agent != Address::kNobody && !takesTimeLimits(node)) {
      throw Error(
          "the keeper of {} is too old to change the time limit of what runs there; try again once "
          "that has ended, and have the keeper restarted",
          node->name());
    }
  }
}

void TimeLimits::apply(const App& app) {
  if (!app.wantsWork() || app.kind == MasterKind::UNMANAGED || app.containers->ids.empty()) {
    return;
  }
  ticksToRetry_[app.id] = kTicksBetweenAsks;
  cluster_.outbox().send(Address::kScheduler, [&](Draft out) {
    app.id.write(out.initChangeTimeLimit().initApp());
    out.getChangeTimeLimit().setTimeLimitMs(wantedLimitOf(app));
  });
}

void TimeLimits::onSchedulerAnswer(wire::TimeLimit::Reader allowed) {
  const ContainerId id = ContainerId::from(allowed.getContainer());
  const App* app = cluster_.apps().find(id.app);
  if (app == nullptr || !app->wantsWork()) {
    return;
  }
  // Even if its row has that limit: the node may be about to report an earlier order's.
  if (const Node* node = nodeRunning(*app, id); takesTimeLimits(node)) {
    cluster_.outbox().send(node->agent, [&](Draft out) {
      id.write(out.initSetTimeLimit().initContainer());
      out.getSetTimeLimit().setTimeLimitMs(allowed.getTimeLimitMs());
    });
  }
}

void TimeLimits::check(const App& app, wire::Container::Reader container) {
  if (app.wantsWork() && followsSpec(app, container) &&
      container.getTimeLimitMs() != wantedLimitOf(app)) {
    int& ticks = ticksToRetry_.try_emplace(app.id, kTicksToFirstAsk).first->second;
    ticks = std::min(ticks, kTicksToFirstAsk);
  }
}

void TimeLimits::tick() {
  std::vector<AppId> due;
  for (auto& [id, ticks] : ticksToRetry_) {
    if (--ticks == 0) {
      due.push_back(id);
    }
  }
  for (const AppId& id : due) {
    ticksToRetry_.erase(id);
    if (const App* app = cluster_.apps().find(id);
        app != nullptr && app->wantsWork() && anyDiffers(*app)) {
      apply(*app);
    }
  }
}

const Node* TimeLimits::nodeRunning(const App& app, const ContainerId& id) const {
  const ContainerRow* row = cluster_.containers().find(id);
  if (row == nullptr || row->state != ContainerState::kLaunched || row->stop) {
    return nullptr;
  }
  const Report report = row->report.unpacked();
  return followsSpec(app, report->getContainer())
             ? cluster_.nodes().find(view(report->getContainer().getNode()))
             : nullptr;
}

uint64_t TimeLimits::limitInForce(const ContainerId& id) const {
  return cluster_.containers().find(id)->report.unpacked()->getContainer().getTimeLimitMs();
}

// A node that is away reports its containers when it returns.
bool TimeLimits::anyDiffers(const App& app) const {
  return std::ranges::any_of(app.containers->ids, [&](const ContainerId& id) {
    return takesTimeLimits(nodeRunning(app, id)) && limitInForce(id) != wantedLimitOf(app);
  });
}

}  // namespace heddle::manager
