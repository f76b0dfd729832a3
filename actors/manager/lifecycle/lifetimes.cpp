#include "actors/manager/lifecycle/lifetimes.hpp"

#include <algorithm>
#include <chrono>

#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"
#include "actors/model/text.hpp"
#include "actors/policy/lifetimes.hpp"

namespace heddle::manager {

// A kill cannot be undone, so it goes by the time that has certainly come.
Outcome outcomeIfExpired(const Cluster& cluster, const App& app) {
  if (app.expiresAt == 0 || app.outcome || app.expiresAt > cluster.clock().bounds().certain) {
    return {};
  }
  return makeOutcome(
      AppState::KILLED, kKilledStatus,
      "it reached the end of its lifetime of " +
          describeLifetime(*cluster.policy().queue(app.queue), app.spec->getLifetimeMs()));
}

uint64_t lifetimeAfterUpdate(const Cluster& cluster, const App& app,
                             wire::UpdateApp::Reader wanted) {
  const uint64_t formerMs = app.spec->getLifetimeMs();
  if (wanted.getExpiresAt() == 0 && wanted.getLifetimeMs() < 0) {
    return formerMs;
  }
  const QueueSettings queue = cluster.policy().queue(app.queue);
  const uint64_t beganAt = app.lifetimeBeganAt();
  const uint64_t lifetimeMs =
      wanted.getExpiresAt() != 0
          ? cutLifetime(*queue, std::max(wanted.getExpiresAt(), beganAt + 1) - beganAt)
          : std::min<uint64_t>(wanted.getLifetimeMs(), limits::kTimeLimitMs);
  if (lifetimeMs == formerMs) {
    return formerMs;
  }
  requireLifetimeWithin(*queue, lifetimeMs, "ask for less");
  if (const uint64_t now = cluster.clock().bounds().earliest;
      lifetimeMs != 0 && beganAt + lifetimeMs < now) {
    throw Error(
        "application {} was submitted {} ago, so that lifetime is already over; give a longer "
        "one, or kill it",
        app.id.number, durationText(std::chrono::milliseconds(now - beganAt)));
  }
  if (lifetimeMs != 0 && beganAt + lifetimeMs <= app.prerequisites->beginAt) {
    throw Error("that lifetime would be over before its time to begin; give a longer one");
  }
  return lifetimeMs;
}

}  // namespace heddle::manager
