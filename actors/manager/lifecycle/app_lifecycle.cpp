#include "actors/manager/lifecycle/app_lifecycle.hpp"

#include "actors/appmaster/batch/batch_master.hpp"
#include "actors/manager/admission.hpp"
#include "actors/model/constraints.hpp"
#include "actors/model/error.hpp"
#include "actors/model/store_keys.hpp"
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
    return tasks.stopped == 0
               ? outcome(AppState::SUCCEEDED, 0, "")
               : outcome(AppState::FAILED, 1,
                         fmt::format("{} of {} tasks were stopped", tasks.stopped, tasks.total));
  }
  return tasks.total == 1 ? tasks.firstFailure : tasks.firstFailure.with([&](auto out) {
    out.setExitCode(1);
    out.setDiagnostics(clipped(
        fmt::format("{} of {} tasks failed{}; {}", tasks.failed, tasks.total,
                    tasks.stopped > 0 ? fmt::format(", which stopped {} more", tasks.stopped) : "",
                    view(tasks.firstFailure->getDiagnostics()))));
  });
}

}  // namespace

void describeAttempt(wire::AppSpec::Reader spec, const std::string& user,
                     wire::AdmitAttempt::Builder out) {
  out.setUser(user);
  out.setQueue(spec.getQueue());
  out.setPriority(spec.getPriority());
  if (spec.getMaster().isManaged()) {
    out.setMaster(*asksFor(spec, 1).back());
  }
}

void Applications::resume() {
  for (auto& [number, app] : cluster_.apps) {
    if (app.finished()) {
      continue;
    }
    if (!app.spec || app.attempts.empty()) {
      throw Error("the store lacks part of {}; restore a backup with 'heddle admin restore'",
                  app.id.text());
    }
    track(app);
    if (app.attempt().state != AttemptState::ENDED) {
      summonMaster(app);
    }
    concludeIfDrained(app);
  }
}

App& Applications::submit(Who who, wire::Submit::Reader request) {
  const std::string user = str(who.getName());
  const std::string key = str(request.getKey());
  if (App* earlier = history_.findSubmission(user, key)) {
    return *earlier;
  }
  const AppId reserved = AppId::from(request.getReserved());
  if (App* earlier = cluster_.findApp(reserved); earlier != nullptr && earlier->user == user) {
    return *earlier;
  }
  if (!cluster_.writeError.empty()) {
    throw Error("not submitted: {}", cluster_.writeError);
  }
  if (!keys::isSubmitKey(key)) {
    throw Error("a submission's key must be 32 lower-case hex digits");
  }
  const auto spec = admit(cluster_, who, request.getSpec());
  auto awaited = unfinishedAmong(spec->getAfter());

  const uint32_t number =
      request.hasReserved() ? reservedIds_.take(reserved, user) : ++cluster_.lastApp;
  ++cluster_.totals.appsSubmitted;
  App& app = cluster_.apps[number];
  app.id = {cluster_.clusterTime, number};
  app.submittedIn = cluster_.clusterTime;
  app.submitKey = key;
  app.name = str(spec->getName());
  app.user = user;
  app.queue = str(spec->getQueue());
  app.kind = static_cast<MasterKind>(spec->getMaster().which());
  app.type = str(spec->getType());
  app.label = str(spec->getConstraints().getLabel());
  app.tags = strings(spec->getTags());
  app.priority = spec->getPriority();
  app.submittedAt = cluster_.context.now();
  app.spec = spec;
  app.awaited = std::move(awaited);
  if (app.kind == MasterKind::BATCH) {
    const auto batch = spec->getMaster().getBatch();
    app.tasks.first = batch.getFirstTask();
    app.tasks.total = batch.getTasks();
    app.tasks.retries = batch.getRetries();
  }
  for (const std::string& input : keys::inputsOf(*spec, user, key)) {
    cluster_.journal.keepInput(input);
  }
  cluster_.writeCounters();
  cluster_.journal.put(keys::spec(app.id.number), [&](auto out) { out.setSpec(*spec); });
  history_.addSubmission(app);
  track(app);
  cluster_.log(Level::kInfo, "{} '{}' submitted by {}", app.id.text(), app.name, user);
  startAttempt(app);
  return app;
}

std::set<uint32_t> Applications::unfinishedAmong(capnp::List<wire::AppId>::Reader ids) const {
  std::set<uint32_t> numbers;
  for (const auto id : ids) {
    const App& other = cluster_.lookUp(AppId::from(id));
    if (!other.finished()) {
      numbers.insert(other.id.number);
    } else if (other.state != AppState::SUCCEEDED) {
      throw Error("application {} did not succeed, so nothing can run after it", other.id.number);
    }
  }
  return numbers;
}

void Applications::track(const App& app) {
  unfinished_.insert(app.id.number);
  cluster_.appCounts.add(app.queue, app.user, 1);
  for (const uint32_t number : app.awaited) {
    dependants_.emplace(number, app.id.number);
  }
}

void Applications::passOnOutcomes() {
  while (!justFinished_.empty()) {
    const auto [number, state] = justFinished_.back();
    justFinished_.pop_back();
    for (auto next = dependants_.lower_bound({number, 0});
         next != dependants_.end() && next->first == number;
         next = dependants_.lower_bound({number, 0})) {
      App& app = cluster_.apps.at(dependants_.extract(next).value().second);
      if (state != AppState::SUCCEEDED) {
        decide(app, outcome(AppState::FAILED, 1,
                            fmt::format("it was to run after application {}, which did not succeed",
                                        number)));
        continue;
      }
      app.awaited.erase(number);
      cluster_.save(app);
      if (app.wantsWork()) {
        summonMaster(app);
      }
    }
  }
}

void Applications::move(App& app, const std::string& queue) {
  cluster_.appCounts.add(app.queue, app.user, -1);
  app.queue = queue;
  cluster_.appCounts.add(app.queue, app.user, 1);
  cluster_.save(app);
  cluster_.exchange.send(Address::kScheduler, [&](Draft out) {
    app.id.write(out.initMove().initApp());
    out.getMove().setQueue(queue);
  });
}

void Applications::prioritise(App& app, int32_t priority) {
  app.priority = priority;
  cluster_.save(app);
  cluster_.exchange.send(Address::kScheduler, [&](Draft out) {
    app.id.write(out.initPrioritise().initApp());
    out.getPrioritise().setPriority(priority);
  });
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
  app.contact = {};
  cluster_.save(app);
  summonMaster(app);
}

void Applications::summonMaster(App& app) {
  if (!app.awaited.empty()) {
    return;
  }
  const Attempt& attempt = app.attempt();
  cluster_.exchange.send(Address::kScheduler, [&](Draft out) {
    auto admitted = out.initAdmitAttempt();
    describeAttempt(*app.spec, app.user, admitted);
    app.id.write(admitted.initApp());
    admitted.setAttempt(attempt.number);
    admitted.setQueue(app.queue);
    admitted.setPriority(app.priority);
    admitted.setStarted(app.state != AppState::PENDING || attempt.master);
  });
  if (app.kind == MasterKind::BATCH) {
    const auto who = identity(wire::Role::MASTER, app.user).with([&](auto out) {
      ContainerId{app.id, attempt.number}.write(out.initContainer());
    });
    BatchMaster::Start start{app.id, app.spec, app.tasks.issued()};
    for (const auto& [index, task] : app.tasks.open) {
      start.open.push_back(task.unpacked());
    }
    app.master = cluster_.context.spawn(fmt::format("batch-{}", app.id.number), who,
                                        [start = std::move(start)](Context& context) {
                                          return std::make_unique<BatchMaster>(context, start);
                                        });
  } else if (attempt.state == AttemptState::PLACING) {
    askForMaster(app);
  } else if (attempt.master) {
    containers_.claim(attempt.master->getContainer());
  }
}

void Applications::askForMaster(const App& app) {
  cluster_.avoid(app, app.spec->getConstraints().getAvoid());
  for (const auto& ask : asksFor(*app.spec, 1)) {
    cluster_.ask(app, *ask);
  }
}

void Applications::startMaster(App& app, wire::Container::Reader container) {
  advance(kAttemptTransitions, app.attempt().state, AttemptEvent::kMasterPlaced);
  app.attempt().master = startedReport(container, cluster_.context.now());
  cluster_.save(app);
  containers_.launch(app, *containers_.grant(container), {Command::from(app.spec->getCommand())});
}

void Applications::finish(App& app, wire::Outcome::Reader reported) {
  const bool succeeded = reported.getState() == AppState::SUCCEEDED;
  const int code = reported.getExitCode();
  const Outcome verdict = app.kind == MasterKind::BATCH && succeeded
                              ? outcomeOfBatch(app.tasks)
                              : outcome(succeeded ? AppState::SUCCEEDED : AppState::FAILED,
                                        succeeded ? 0 : (code > 0 && code < 256 ? code : 1),
                                        str(reported.getDiagnostics()));
  decide(app, verdict.with([](auto out) { out.setReported(true); }));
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
  if (app.kind == MasterKind::BATCH ? !app.awaited.empty() : !app.masterRegistered) {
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
    app.startWork(cluster_.context.now());
    cluster_.journal.put(keys::openTask(app.id.number, index),
                         [&](auto out) { out.setTask(task); });
    app.tasks.setOpen(task);
    return;
  }
  cluster_.journal.erase(keys::openTask(app.id.number, index));
  cluster_.journal.put(keys::result(app.id.number, app.tasks.results()),
                       [&](auto out) { out.setTask(task); });
  cluster_.totals.tasksFinished.add(task.getState());
  if (task.getState() == TaskState::SUCCEEDED) {
    ++app.tasks.succeeded;
  } else if (task.getState() == TaskState::STOPPED) {
    ++app.tasks.stopped;
  } else if (++app.tasks.failed == 1) {
    const Exit exit = Exit::from(task.getRun().getExit());
    app.tasks.firstFailure =
        outcome(AppState::FAILED, exit.status,
                (app.tasks.total == 1 ? "the task " : fmt::format("task {} ", index)) +
                    exit.text() +
                    (task.getFailures() > 1
                         ? fmt::format(", on the last of {} tries", task.getFailures())
                         : ""))
            .with([&](auto out) { out.setCulprit(task.getRun().getContainer().getId()); });
  }
  app.tasks.close(index);
}

void Applications::onContainerEnded(App& app, const Report& report) {
  const ContainerId id = ContainerId::of(*report);
  for (Attempt& attempt : app.attempts) {
    if (attempt.runsIn(id)) {
      // Anyone may read an attempt, and only the owner its output.
      attempt.master = report.with([](auto out) { out.disownStderrTail(); });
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
    recordTask(app, *app.tasks.open.begin()->second.unpacked().with([&](wire::Task::Builder task) {
      task.setState(TaskState::STOPPED);
      if (!task.getRun().hasExit()) {
        Exit::imposed(ExitReason::KILLED, "its application is over")
            .write(task.getRun().initExit());
      }
    }));
  }
  advance(kAppTransitions, app.state, conclusionOf(app.outcome));
  app.finishedAt = cluster_.time().latest;
  app.progress = app.state == AppState::SUCCEEDED ? 1 : app.progress;
  for (const std::string& input : keys::inputsOf(*app.spec, app.user, app.submitKey)) {
    cluster_.journal.eraseInput(input);
  }
  app.spec = {};
  containers_.blocks().forget(app);
  cluster_.journal.erasePrefix(keys::work(app.id.number));
  cluster_.save(app);
  cluster_.exchange.send(Address::kScheduler,
                         [&](Draft out) { app.id.write(out.initRemoveApp()); });
  unfinished_.erase(app.id.number);
  for (const uint32_t number : app.awaited) {
    dependants_.erase({number, app.id.number});
  }
  cluster_.appCounts.add(app.queue, app.user, -1);
  justFinished_.emplace_back(app.id.number, app.state);
  history_.addFinished(app);
  cluster_.totals.appsFinished.add(app.state);
  cluster_.log(Level::kInfo, "{} {}", app.id.text(), nameOf(app.state));
}

void Applications::tick() {
  for (const uint32_t number : std::vector(unfinished_.begin(), unfinished_.end())) {
    watchMaster(cluster_.apps.at(number));
  }
  history_.prune();
  reservedIds_.expire();
}

void Applications::watchMaster(App& app) {
  const Attempt& attempt = app.attempt();
  if (app.kind == MasterKind::BATCH || attempt.state == AttemptState::PLACING ||
      attempt.state == AttemptState::ENDED) {
    return;
  }
  const auto timeouts = cluster_.timeouts();
  const Node* node = cluster_.findNode(view(attempt.master->getContainer().getNode()));
  if (app.state == AppState::FINISHING && ++app.finishingTicks > timeouts.getStopSeconds()) {
    endAttempt(app, false, "the master did not exit in time");
  } else if (node != nullptr && node->state != NodeState::RUNNING) {
    app.silentTicks = 0;  // The silence is its node's, not its own.
  } else if (const uint32_t limit =
                 std::max(timeouts.getMasterSeconds(),
                          std::min(app.spec->getMasterSeconds(), limits::kMasterSeconds));
             ++app.silentTicks > limit) {
    endAttempt(app, true, fmt::format("the master was silent for {} s", limit));
  }
}

}  // namespace heddle::manager
