#include "actors/manager/lifecycle/app_lifecycle.hpp"

#include <algorithm>
#include <iterator>

#include "actors/manager/lifecycle/attempt_rules.hpp"
#include "actors/manager/lifecycle/lifetimes.hpp"
#include "actors/manager/lifecycle/master_kinds.hpp"
#include "actors/manager/lifecycle/prerequisites.hpp"
#include "actors/model/error.hpp"
#include "actors/model/needs.hpp"
#include "actors/model/text.hpp"

namespace heddle::manager {
namespace {

// How long a master waits for another node, before it may return to one that could not start it.
constexpr int64_t kShunningTicks = 5;

// The silence that its submission asked to be allowed. Zero if it asked for none.
uint32_t ownSilenceSeconds(const App& app) {
  return std::min(app.spec->getMasterSeconds(), limits::kMasterSeconds);
}

// A master that has finished by itself, and asked to be allowed a long silence, may use that to
// clean up. Zero for any other.
uint32_t longCleanUpSeconds(const App& app) {
  return app.outcome->getReported() ? ownSilenceSeconds(app) : 0;
}

}  // namespace

void AppLifecycle::resume() {
  for (const uint32_t number : std::set(table_.unfinished())) {
    const App& app = table_.all().at(number);
    if (!app.spec || app.attempts.empty()) {
      throw Error("the store lacks part of {}; restore a backup with 'heddle admin restore'",
                  app.id.text());
    }
    awaitPrerequisites(app);
    if (app.attempt().state != AttemptState::ENDED) {
      // One that runs tasks was let in before it ran, even if its grants were then revoked.
      AppTable::masterOf(app).startIsAssumed =
          app.state == AppState::RUNNING && !traitsOf(app.kind).runsTasks;
      startMaster(app);
    }
    concludeIfDrained(app);
  }
}

void AppLifecycle::start(const App& app) {
  outbox_.log(Level::kInfo, "{} '{}' submitted by {}", app.id.text(), app.name, app.user);
  awaitPrerequisites(app);
  startAttempt(app);
}

void AppLifecycle::awaitPrerequisites(const App& app) {
  for (const uint32_t number : app.prerequisites->awaited) {
    dependants_.emplace(number, app.id.number);
  }
  if (app.prerequisites->beginAt != 0) {
    beginTimes_.emplace(app.prerequisites->beginAt, app.id.number);
  }
}

// A start cannot be undone, so it goes by the time that has certainly come.
void AppLifecycle::beginThoseDue() {
  while (!beginTimes_.empty() && beginTimes_.begin()->first <= cluster_.clock().bounds().certain) {
    const App& app = table_.all().at(beginTimes_.extract(beginTimes_.begin()).value().second);
    table_.reachBeginTime(app);
    if (app.wantsWork()) {
      startMaster(app);
    }
  }
}

void AppLifecycle::passOnOutcomes() {
  while (!justFinished_.empty()) {
    const auto [number, state] = justFinished_.back();
    justFinished_.pop_back();
    for (auto next = dependants_.lower_bound({number, 0});
         next != dependants_.end() && next->first == number;
         next = dependants_.lower_bound({number, 0})) {
      const App& app = table_.all().at(dependants_.extract(next).value().second);
      if (const Outcome outcome = outcomeIfRuledOut(*app.spec, number, state)) {
        decide(app, outcome);
        continue;
      }
      table_.stopAwaiting(app, number);
      if (app.wantsWork()) {
        startMaster(app);
      }
    }
  }
}

void AppLifecycle::move(const App& app, const std::string& queue) {
  cluster_.containers().moveApp(app, queue);
  outbox_.send(Address::kScheduler, [&](Draft out) {
    app.id.write(out.initMove().initApp());
    out.getMove().setQueue(queue);
  });
  tellTerms(app);
}

void AppLifecycle::tellTerms(const App& app) {
  if (traitsOf(app.kind).seesCluster) {
    outbox_.send(app.master.listener(), [&](Draft out) {
      out.initMasterTerms().setQueue(app.queue);
      out.getMasterTerms().setLargest(cluster_.policy().queue(app.queue)->getLargest());
    });
  }
}

void AppLifecycle::tellAllTerms() {
  for (const uint32_t number : table_.unfinished()) {
    tellTerms(table_.all().at(number));
  }
}

void AppLifecycle::prioritise(const App& app, int32_t priority, bool passesUsers) {
  table_.prioritise(app, priority, passesUsers);
  outbox_.send(Address::kScheduler, [&](Draft out) {
    app.id.write(out.initPrioritise().initApp());
    out.getPrioritise().setPriority(priority);
    out.getPrioritise().setPassesUsers(passesUsers);
  });
}

void AppLifecycle::changeSpec(const App& app, const Owned<wire::AppSpec>& spec) {
  table_.changeSpec(app, spec);
  restateAsks(app);
  if (traitsOf(app.kind).runsTasks) {
    AppTable::masterOf(app).lacksSpec = !app.master.registered;
    // The master may already have given these to tasks, and their launches be on the way.
    containers_.revokeGrants(app, "its application was changed before it started");
  }
}

void AppLifecycle::release(const App& app) {
  if (table_.release(app)) {
    startAttempt(app);
  }
}

void AppLifecycle::startAttempt(const App& app) {
  table_.startAttempt(
      app, traitsOf(app.kind).runsInContainer ? AttemptState::PLACING : AttemptState::STARTING);
  AppTable::masterOf(app).silentTicks = 0;
  AppTable::masterOf(app).shunningTicks = nodesToShun(cluster_, app).empty() ? 0 : kShunningTicks;
  startMaster(app);
}

// Also after a restart, when the attempt may be at any stage.
void AppLifecycle::startMaster(const App& app) {
  if (!app.prerequisites->met()) {
    return;
  }
  const Attempt& attempt = app.attempt();
  admitAttempt(app, app.state != AppState::PENDING || attempt.master);
  if (mayDeferMaster(app)) {
    table_.registerMaster(app);
    AppTable::masterOf(app).registered = true;
    stateFirstAsks(app);
  } else if (traitsOf(app.kind).isBuiltIn) {
    AppTable::masterOf(app).address = spawnMaster(outbox_, app);
  } else if (attempt.state == AttemptState::PLACING) {
    stateFirstAsks(app);
  } else if (attempt.master) {
    containers_.claim(attempt.master->getContainer());
  }
}

void AppLifecycle::admitAttempt(const App& app, bool started) {
  outbox_.send(Address::kScheduler, [&](Draft out) {
    auto admitted = out.initAdmitAttempt();
    describeAttempt(*app.spec, app.user, admitted);
    app.id.write(admitted.initApp());
    admitted.setAttempt(app.attempt().number);
    admitted.setQueue(app.queue);
    admitted.setPriority(app.priority);
    admitted.setPassesUsers(app.passesUsers);
    admitted.setStarted(started);
  });
}

void AppLifecycle::restateAsks(const App& app) {
  if (app.attempt().state == AttemptState::PLACING ||
      (app.master.isDeferred() && mayDeferMaster(app))) {
    stateFirstAsks(app);
  } else if (traitsOf(app.kind).runsTasks) {
    needMaster(app);
    outbox_.send(app.master.listener(), [&](Draft out) { out.setSpecChanged(*app.spec); });
  }
}

void AppLifecycle::needMaster(const App& app) {
  if (app.master.isDeferred()) {
    AppTable::masterOf(app).address = spawnMaster(outbox_, app);
  }
}

void AppLifecycle::restateAvoided(const App& app) {
  auto places =
      app.master.shunningTicks > 0 ? nodesToShun(cluster_, app) : std::vector<std::string>();
  std::ranges::move(strings(app.spec->getConstraints().getAvoid()), std::back_inserter(places));
  outbox_.avoid(app.id, places);
}

void AppLifecycle::stateFirstAsks(const App& app) {
  restateAvoided(app);
  for (const auto& ask : app.onHold() ? asksFor(*app.spec, 0) : firstAsks(*app.spec)) {
    outbox_.ask(app.id, *ask);
  }
}

void AppLifecycle::launchMaster(const App& app, const Node& node,
                                wire::Container::Reader container) {
  table_.placeMaster(app, container);
  launcher_.launch(app, containers_.grant(node, container)->getGranted(),
                   {Command::from(app.spec->getCommand())});
}

// After a restart, the scheduler is told that every running application has been let in under
// max_running_apps. But an unmanaged one is stored as running even while that limit holds it back.
// So if it turns out never to have had a container, it is made to wait for its turn again.
void AppLifecycle::onMasterRegistered(const App& app) {
  if (std::exchange(AppTable::masterOf(app).startIsAssumed, false) && app.containersEnded == 0 &&
      app.containers->ids.empty()) {
    outbox_.send(Address::kScheduler, [&](Draft out) { app.id.write(out.initRemoveApp()); });
    admitAttempt(app, false);
  }
}

void AppLifecycle::onMasterFinished(const App& app, wire::Outcome::Reader reported) {
  decide(app, verdictOf(app, reported).with([&](auto out) {
    out.setReported(true);
    out.setReportedAt(traitsOf(app.kind).runsTasks ? 0 : cluster_.clock().now());
  }));
  if (traitsOf(app.kind).runsInContainer) {
    // Its attempt ends with its process, which may still be writing output.
    outbox_.send(app.master.address, [](Draft out) { out.setDismissed(""); });
  } else {
    endAttempt(app, false, "");
  }
}

void AppLifecycle::cutCleanUpShort(const App& app, const std::string& why) {
  if (longCleanUpSeconds(app) > 0) {
    endAttempt(app, false, why);
  }
}

void AppLifecycle::onMasterDisconnected(const App& app, std::string_view why) {
  MasterLink& master = AppTable::masterOf(app);
  master.address = Address::kNobody;
  master.registered = false;
  outbox_.clearAsks(app.id);
  if (traitsOf(app.kind).isBuiltIn) {
    endAttempt(app, true, fmt::format("the batch master crashed: {}", why));
  }
}

void AppLifecycle::decide(const App& app, const Outcome& outcome) {
  if (!table_.decide(app, outcome)) {
    return;
  }
  const bool killed = outcome->getState() == AppState::KILLED;
  outbox_.clearAsks(app.id);
  if (killed) {
    outbox_.send(app.master.listener(), [](Draft out) { out.setShutdown(); });
  }
  stopWorkers(app, killed ? str(outcome->getDiagnostics()) : "its application is over");
  // A master that is there may wind up. A built-in one is, from the moment that it is spawned.
  const bool hasMaster =
      traitsOf(app.kind).isBuiltIn ? app.master.address != Address::kNobody : app.master.registered;
  if (!hasMaster) {
    endAttempt(app, false, str(outcome->getDiagnostics()));
  }
  concludeIfDrained(app);
}

void AppLifecycle::endAttempt(const App& app, bool atFault, const std::string& diagnostics) {
  if (!table_.endAttempt(app, atFault, diagnostics)) {
    return;
  }
  const MasterTraits traits = traitsOf(app.kind);
  const Attempt& attempt = app.attempt();
  MasterLink& master = AppTable::masterOf(app);
  outbox_.dismiss(std::exchange(master.address, Address::kNobody), diagnostics.c_str());
  master.registered = false;
  if (attempt.master) {
    containers_.stop(ContainerId::of(*attempt.master), wire::ExitReason::KILLED, diagnostics);
  }
  if (!app.wantsWork()) {
    concludeIfDrained(app);
  } else if (const Outcome outcome = outcomeIfOutOfAttempts(app)) {
    decide(app, outcome);
  } else {
    outbox_.log(Level::kWarning, "{} attempt {} ended: {}", app.id.text(), attempt.number,
                diagnostics);
    containers_.revokeGrants(app, "its attempt is over");
    if (!app.spec->getKeepContainers()) {
      stopWorkers(app, "its attempt is over");
    }
    if (traits.runsInContainer) {
      table_.returnToPending(app);
    }
    startAttempt(app);
  }
}

void AppLifecycle::stopWorkers(const App& app, const std::string& why) {
  for (const ContainerId& id : copyOf(app.containers->ids)) {
    if (!app.attempt().runsIn(id)) {
      containers_.stop(id, wire::ExitReason::KILLED, why);
    }
  }
}

void AppLifecycle::onContainerEnded(const App& app, wire::ContainerReport::Reader report) {
  table_.recordMasterEnd(app, report);
  if (app.attempt().runsIn(ContainerId::of(report))) {
    const Exit exit = Exit::from(report.getExit());
    const std::string what = "the master " + exit.text();
    if ((exit.reason == wire::ExitReason::LAUNCH_FAILED && exit.status == kNotFoundStatus) ||
        exit.reason == wire::ExitReason::TIMED_OUT) {
      // Another attempt would end in the same way.
      decide(app, makeOutcome(AppState::FAILED, exit.status, what));
    }
    const bool early = app.wantsWork();
    endAttempt(app, early && !exit.blameless(),
               early && exit.succeeded() ? what + " without calling finish" : what);
  }
  concludeIfDrained(app);
}

void AppLifecycle::concludeIfDrained(const App& app) {
  if (app.state != AppState::FINISHING || app.attempt().state != AttemptState::ENDED ||
      !app.containers->ids.empty()) {
    return;
  }
  table_.conclude(app);
  blocks_.forget(app);
  outbox_.send(Address::kScheduler, [&](Draft out) { app.id.write(out.initRemoveApp()); });
  for (const uint32_t number : app.prerequisites->awaited) {
    dependants_.erase({number, app.id.number});
  }
  beginTimes_.erase({app.prerequisites->beginAt, app.id.number});
  justFinished_.emplace_back(app.id.number, app.state);
  outbox_.log(Level::kInfo, "{} {}", app.id.text(), nameOf(app.state));
}

void AppLifecycle::tick() {
  const auto& unfinished = table_.unfinished();
  for (const uint32_t number : std::vector(unfinished.begin(), unfinished.end())) {
    const App& app = table_.all().at(number);
    if (const Outcome outcome = outcomeIfExpired(cluster_, app)) {
      decide(app, outcome);
    } else {
      watchMaster(app);
    }
  }
  beginThoseDue();
}

void AppLifecycle::watchMaster(const App& app) {
  const Attempt& attempt = app.attempt();
  MasterLink& master = AppTable::masterOf(app);
  if (attempt.state == AttemptState::PLACING && master.shunningTicks > 0) {
    --master.shunningTicks;
    if (master.shunningTicks == 0) {
      restateAvoided(app);
    }
  }
  if (traitsOf(app.kind).isBuiltIn || attempt.state == AttemptState::PLACING ||
      attempt.state == AttemptState::ENDED) {
    return;
  }
  const auto timeouts = cluster_.config().getTimeouts();
  const uint32_t limit = std::max(timeouts.getMasterSeconds(), ownSilenceSeconds(app));
  const Node* node = cluster_.nodes().find(view(attempt.master->getContainer().getNode()));
  // It may be waiting for workers that take all of their grace.
  const auto secondsToWindUp = static_cast<int64_t>(std::max<uint64_t>(
      timeouts.getStopSeconds() + ((app.spec->getCommand().getGraceMs() + 999) / 1000),
      longCleanUpSeconds(app)));
  if (app.state == AppState::FINISHING && ++master.finishingTicks > secondsToWindUp) {
    endAttempt(app, false, "the master did not exit in time");
  } else if (node != nullptr && node->state != NodeState::RUNNING) {
    master.silentTicks = 0;  // The silence is its node's, not its own.
  } else if (++master.silentTicks > limit) {
    endAttempt(app, true, fmt::format("the master was silent for {} s", limit));
  }
}

}  // namespace heddle::manager
