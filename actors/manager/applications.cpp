#include "actors/manager/applications.hpp"

#include "actors/appmaster/batch_master.hpp"
#include "actors/manager/admission.hpp"
#include "actors/manager/keys.hpp"
#include "actors/model/error.hpp"
#include "actors/model/text.hpp"

namespace heddle::manager {
namespace {

using wire::ExitReason;
using wire::TaskState;

constexpr size_t kAttemptsKept = 5;

AppEvent conclusionOf(const Outcome& outcome) {
  switch (outcome->getState()) {
    case AppState::SUCCEEDED: return AppEvent::kSucceeded;
    case AppState::KILLED: return AppEvent::kKilled;
    default: return AppEvent::kFailed;
  }
}

Outcome outcomeOfBatch(const Tasks& tasks) {
  if (tasks.failed == 0) {
    return outcome(AppState::SUCCEEDED, 0, "");
  }
  const auto first = *tasks.firstFailure;
  if (tasks.total == 1) {
    return outcome(AppState::FAILED, first.getExitCode(), str(first.getDiagnostics()));
  }
  return outcome(AppState::FAILED, 1,
                 fmt::format("{} of {} tasks failed; {}", tasks.failed, tasks.total,
                             view(first.getDiagnostics())));
}

}  // namespace

void Applications::resume() {
  for (auto& [number, app] : cluster_.apps) {
    if (app.finished()) {
      continue;
    }
    if (!app.spec || app.attempts.empty()) {
      throw Error("the store lacks part of {}; restore a backup with 'heddle admin restore'",
                  app.id.text());
    }
    unfinished_.insert(number);
    if (app.attempt().state != AttemptState::ENDED) {
      summonMaster(app);
    }
    concludeIfDrained(app);
  }
}

App& Applications::submit(const std::string& user, wire::Submit::Reader request) {
  const std::string key = str(request.getKey());
  if (App* earlier = history_.findSubmission(user, key)) {
    return *earlier;
  }
  if (!cluster_.writeError.empty()) {
    throw Error("not submitted: {}", cluster_.writeError);
  }
  if (!keys::isSubmitKey(key)) {
    throw Error("a submission's key must be 32 lower-case hex digits");
  }
  if (unfinished_.size() >= limits::kUnfinishedApps) {
    throw Error(
        "the cluster already has {} unfinished applications; wait, or group work with --array",
        unfinished_.size());
  }
  const auto spec = admit(cluster_, user, request.getSpec());

  App& app = cluster_.apps[++cluster_.lastApp];
  app.id = {cluster_.clusterTime, cluster_.lastApp};
  app.submittedIn = cluster_.clusterTime;
  app.submitKey = key;
  app.name = str(spec->getName());
  app.user = user;
  app.queue = str(spec->getQueue());
  app.kind = static_cast<MasterKind>(spec->getMaster().which());
  app.submittedAt = cluster_.context.now();
  app.spec = spec;
  if (app.kind == MasterKind::BATCH) {
    const auto batch = spec->getMaster().getBatch();
    app.tasks.first = batch.getFirstTask();
    app.tasks.total = batch.getTasks();
    app.tasks.retries = batch.getRetries();
    if (batch.getEachLine()) {
      cluster_.journal.keepInput(keys::input(user, key));
    }
  }
  cluster_.writeCounters();
  cluster_.journal.put(keys::spec(app.id.number), [&](auto out) { out.setSpec(*spec); });
  history_.addSubmission(app);
  unfinished_.insert(app.id.number);
  cluster_.log(Level::kInfo, "{} '{}' submitted by {}", app.id.text(), app.name, user);
  startAttempt(app);
  return app;
}

void Applications::release(App& app) {
  if (advance(kAppTransitions, app.state, AppEvent::kReleased)) {
    startAttempt(app);
  }
}

void Applications::startAttempt(App& app) {
  app.attempts.push_back(
      {app.attempts.empty() ? 1 : app.attempt().number + 1,
       app.kind == MasterKind::MANAGED ? AttemptState::PLACING : AttemptState::STARTING,
       cluster_.context.now()});
  if (app.attempts.size() > kAttemptsKept) {
    app.attempts.pop_front();
  }
  app.silentTicks = 0;
  cluster_.save(app);
  summonMaster(app);
}

void Applications::summonMaster(App& app) {
  const Attempt& attempt = app.attempt();
  cluster_.exchange.send(Address::kScheduler, [&](Draft out) {
    auto admitted = out.initAdmitAttempt();
    app.id.write(admitted.initApp());
    admitted.setAttempt(attempt.number);
    admitted.setUser(app.user);
    admitted.setQueue(app.queue);
    admitted.setPriority(app.spec->getPriority());
  });
  if (app.kind == MasterKind::BATCH) {
    const auto who = identity(wire::Role::MASTER, app.user).with([&](auto out) {
      ContainerId{app.id, attempt.number}.write(out.initContainer());
    });
    const BatchMaster::Start start{app.id, app.spec, app.tasks.issued(), app.tasks.open};
    app.master = cluster_.context.spawn(
        fmt::format("batch-{}", app.id.number), who,
        [start](Context& context) { return std::make_unique<BatchMaster>(context, start); });
  } else if (attempt.state == AttemptState::PLACING) {
    cluster_.exchange.send(Address::kScheduler, [&](Draft out) {
      app.id.write(out.initAppAsk().initApp());
      auto ask = out.getAppAsk().initAsk();
      ask.setSize(app.spec->getSize());
      ask.setCount(1);
    });
  } else if (attempt.master) {
    containers_.claim(attempt.master->getContainer());
  }
}

void Applications::startMaster(App& app, wire::Container::Reader placed) {
  const auto container =
      Owned<wire::Container>(placed).with([](auto out) { out.setHoldsMaster(true); });
  advance(kAttemptTransitions, app.attempt().state, AttemptEvent::kMasterPlaced);
  app.attempt().master = startedReport(*container, cluster_.context.now());
  cluster_.save(app);
  containers_.launch(app, *containers_.grant(*container), Command::from(app.spec->getCommand()));
}

void Applications::finish(App& app, wire::Outcome::Reader reported) {
  const bool succeeded = reported.getState() == AppState::SUCCEEDED;
  if (app.kind == MasterKind::BATCH && succeeded) {
    decide(app, outcomeOfBatch(app.tasks));
  } else {
    const int code = reported.getExitCode();
    decide(app, outcome(succeeded ? AppState::SUCCEEDED : AppState::FAILED,
                        succeeded ? 0 : (code > 0 && code < 256 ? code : 1),
                        str(reported.getDiagnostics())));
  }
  if (app.kind == MasterKind::MANAGED) {
    // Its attempt ends with its process, which may still be writing output.
    cluster_.exchange.send(app.master, [](Draft out) { out.setDismissed(""); });
  } else {
    endAttempt(app, false, "");
  }
}

void Applications::decide(App& app, const Outcome& outcome) {
  if (!advance(kAppTransitions, app.state, AppEvent::kDecided)) {
    return;
  }
  app.outcome = outcome;
  cluster_.save(app);
  cluster_.exchange.send(Address::kScheduler,
                         [&](Draft out) { app.id.write(out.initClearAsks()); });
  if (outcome->getState() == AppState::KILLED) {
    cluster_.exchange.send(app.listener(), [](Draft out) { out.setShutdown(); });
  }
  stopWorkers(app, outcome->getState() == AppState::KILLED ? str(outcome->getDiagnostics())
                                                           : "its application is over");
  if (app.kind != MasterKind::BATCH && !app.masterRegistered) {
    endAttempt(app, false, str(outcome->getDiagnostics()));
  }
  concludeIfDrained(app);
}

void Applications::endAttempt(App& app, bool atFault, const std::string& diagnostics) {
  Attempt& attempt = app.attempt();
  if (!advance(kAttemptTransitions, attempt.state, AttemptEvent::kEnded)) {
    return;
  }
  attempt.finishedAt = cluster_.context.now();
  attempt.diagnostics = diagnostics;
  app.failedAttempts += atFault ? 1 : 0;
  cluster_.save(app);
  cluster_.exchange.send(app.master, [&](Draft out) { out.setDismissed(diagnostics); });
  cluster_.exchange.hangUp(std::exchange(app.master, Address::kNobody));
  app.masterRegistered = false;
  if (attempt.master) {
    containers_.stop(ContainerId::of(*attempt.master), ExitReason::KILLED, diagnostics);
  }
  if (!app.wantsWork()) {
    concludeIfDrained(app);
  } else if (app.kind == MasterKind::UNMANAGED ||
             app.failedAttempts >= app.spec->getMaxAttempts()) {
    decide(app, outcome(AppState::FAILED, 1,
                        fmt::format("attempt {} failed: {}", attempt.number, diagnostics)));
  } else {
    cluster_.log(Level::kWarning, "{} attempt {} ended: {}", app.id.text(), attempt.number,
                 diagnostics);
    containers_.revokeGrants(app, "its attempt is over");
    if (!app.spec->getKeepContainers()) {
      stopWorkers(app, "its attempt is over");
    }
    if (app.kind == MasterKind::MANAGED) {
      advance(kAppTransitions, app.state, AppEvent::kRetried);
    }
    startAttempt(app);
  }
}

void Applications::stopWorkers(App& app, const std::string& why) {
  for (const ContainerId& id : std::vector(app.containers.begin(), app.containers.end())) {
    if (!app.attempt().runsIn(id)) {
      containers_.stop(id, ExitReason::KILLED, why);
    }
  }
}

void Applications::recordTask(App& app, wire::Task::Reader task) {
  const uint32_t index = task.getIndex();
  cluster_.save(app);
  if (task.getState() == TaskState::PENDING || task.getState() == TaskState::RUNNING) {
    advance(kAppTransitions, app.state, AppEvent::kWorkStarted);
    cluster_.journal.put(keys::openTask(app.id.number, index),
                         [&](auto out) { out.setTask(task); });
    app.tasks.setOpen(task);
    return;
  }
  cluster_.journal.erase(keys::openTask(app.id.number, index));
  cluster_.journal.put(keys::result(app.id.number, app.tasks.results()),
                       [&](auto out) { out.setTask(task); });
  if (task.getState() == TaskState::SUCCEEDED) {
    ++app.tasks.succeeded;
  } else if (++app.tasks.failed == 1) {
    const Exit exit = Exit::from(task.getRun().getExit());
    app.tasks.firstFailure = outcome(
        AppState::FAILED, exit.status,
        (app.tasks.total == 1 ? "the task " : fmt::format("task {} ", index)) + exit.text());
  }
  app.tasks.close(index);
}

void Applications::onContainerEnded(App& app, const Report& report) {
  const ContainerId id = ContainerId::of(*report);
  for (Attempt& attempt : app.attempts) {
    if (attempt.runsIn(id)) {
      attempt.master = report;
      cluster_.save(app);
    }
  }
  if (app.attempt().runsIn(id)) {
    const Exit exit = Exit::from(report->getExit());
    const std::string what = "the master " + exit.text();
    if (exit.reason == ExitReason::LAUNCH_FAILED || exit.reason == ExitReason::TIMED_OUT) {
      decide(app,
             outcome(AppState::FAILED, exit.status, what));  // Another attempt would fare alike.
    }
    const bool early = app.wantsWork();
    endAttempt(app, early && !exit.blameless(),
               early && exit.succeeded() ? what + " without calling finish" : what);
  }
  concludeIfDrained(app);
}

void Applications::concludeIfDrained(App& app) {
  if (app.state != AppState::FINISHING || app.attempt().state != AttemptState::ENDED ||
      !app.containers.empty()) {
    return;
  }
  while (!app.tasks.open.empty()) {
    recordTask(app, *app.tasks.open.begin()->second.with([&](wire::Task::Builder task) {
      task.setState(TaskState::FAILED);
      if (!task.getRun().hasExit()) {
        Exit::imposed(ExitReason::KILLED, "its application is over")
            .write(task.getRun().initExit());
      }
    }));
  }
  advance(kAppTransitions, app.state, conclusionOf(app.outcome));
  app.finishedAt = cluster_.context.now();
  app.progress = app.state == AppState::SUCCEEDED ? 1 : app.progress;
  if (app.kind == MasterKind::BATCH && app.spec->getMaster().getBatch().getEachLine()) {
    cluster_.journal.eraseInput(keys::input(app.user, app.submitKey));
  }
  app.spec = {};
  cluster_.journal.erasePrefix(keys::work(app.id.number));
  cluster_.save(app);
  cluster_.exchange.send(Address::kScheduler,
                         [&](Draft out) { app.id.write(out.initRemoveApp()); });
  unfinished_.erase(app.id.number);
  history_.addFinished(app);
  cluster_.log(Level::kInfo, "{} {}", app.id.text(), nameOf(app.state));
}

void Applications::tick() {
  for (const uint32_t number : std::vector(unfinished_.begin(), unfinished_.end())) {
    watchMaster(cluster_.apps.at(number));
  }
  history_.prune();
}

void Applications::watchMaster(App& app) {
  const Attempt& attempt = app.attempt();
  if (app.kind == MasterKind::BATCH || attempt.state == AttemptState::PLACING ||
      attempt.state == AttemptState::ENDED) {
    return;
  }
  const Timeouts& timeouts = cluster_.settings.timeouts;
  const Node* node = cluster_.findNode(view(attempt.master->getContainer().getNode()));
  if (app.state == AppState::FINISHING && ++app.finishingTicks > timeouts.stop / kTick) {
    endAttempt(app, false, "the master did not exit in time");
  } else if (node != nullptr && node->state != NodeState::RUNNING) {
    app.silentTicks = 0;  // The silence is its node's, not its own.
  } else if (++app.silentTicks > timeouts.master / kTick) {
    endAttempt(app, true, fmt::format("the master was silent for {} s", timeouts.master.count()));
  }
}

}  // namespace heddle::manager
