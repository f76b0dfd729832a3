// The part of ClientHandler that concerns queues: moves, reloads and questions for the scheduler.
#include <fmt/format.h>

#include "actors/manager/admission.hpp"
#include "actors/manager/handlers/client/client_handler.hpp"
#include "actors/model/constraints.hpp"
#include "actors/model/error.hpp"
#include "actors/model/store_keys.hpp"
#include "actors/model/text.hpp"

namespace heddle::manager {

void ClientHandler::move(Caller caller, Who who, wire::Move::Reader request) {
  App& app = lookUpManaged(request.getApp(), who);
  requireWritable();
  const std::string queue = findLeaf(cluster_.policy, app.user, view(request.getQueue()));
  if (queue != app.queue) {
    if (app.outcome) {
      throw Error("application {} has ended, so it cannot be moved", app.id.number);
    }
    requireOpenTo(cluster_.policy, who, queue);
    cluster_.appCounts.requireRoomInQueue(cluster_.policy, queue, app.user);
    requireFitsQueue(cluster_, *app.spec, queue);
    cluster_.log(Level::kInfo, "{} moved from {} to {} by {}", app.id.text(), app.queue, queue,
                 view(who.getName()));
    cluster_.audit(who, "move", app.id.text(), fmt::format("from {} to {}", app.queue, queue));
    applications_.move(app, queue);
  }
  answer(caller, app);
}

void ClientHandler::prioritise(Caller caller, Who who, wire::Prioritise::Reader request) {
  App& app = lookUpManaged(request.getApp(), who);
  requireWritable();
  if (request.getPriority() != app.priority) {
    if (app.outcome) {
      throw Error("application {} has ended, so its priority cannot be changed", app.id.number);
    }
    cluster_.audit(who, "prioritise", app.id.text(),
                   fmt::format("from {} to {}", app.priority, request.getPriority()));
    applications_.prioritise(app, request.getPriority());
  }
  answer(caller, app);
}

void ClientHandler::reload(Caller caller, wire::Config::Reader config) {
  if (needsRestart(config, *cluster_.settings.config)) {
    throw Error(
        "nothing was changed: store, [etcd], [http], [hadoop], [node], manager.listen and "
        "manager.advertise are read only at a start; restart the daemons with this file");
  }
  Policy policy(config.getPolicy());
  policy.requireSound();
  for (const auto& [path, count] : cluster_.appCounts.byQueue()) {
    if (cluster_.policy.isConfigured(path) && !cluster_.policy.queue(path)->getIsParent() &&
        (!policy.isConfigured(path) || policy.queue(path)->getIsParent())) {
      throw Error(
          "nothing was changed: queue '{}' has {}, so it must stay a leaf; move them, or set its "
          "state to \"stopped\" and let it drain",
          path, counted(count, "unfinished application"));
    }
  }
  cluster_.config = Owned<wire::Config>(config);
  cluster_.policy = std::move(policy);
  cluster_.journal.put(keys::kReload, [&](auto out) {
    out.initReload().setConfig(config);
    out.getReload().setAt(std::max(cluster_.time().earliest, cluster_.settings.configTime + 1));
  });
  for (const Address interested : {Address::kScheduler, Address::kProcesses}) {
    cluster_.exchange.send(interested, [&](Draft out) { out.setReload(config); });
  }
  cluster_.log(Level::kInfo, "the configuration was reloaded");
  answer(caller, [](Draft out) { out.setDone(); });
}

void ClientHandler::explain(Caller caller, const App& app) {
  const auto say = [&](const char* cause, const std::string& text) {
    answer(caller, [&](Draft out) {
      out.initExplanation().setCause(cause);
      out.getExplanation().setText(clipped(text));
    });
  };
  if (app.outcome) {
    say("none", app.finished() ? "it has finished: " + nameOf(app.state) : "it is finishing");
  } else if (app.state == AppState::HELD) {
    say("held",
        fmt::format("it is held since a restore; see 'heddle admin release {}'", app.id.number));
  } else if (!app.awaited.empty()) {
    say("after",
        fmt::format("it runs after application {} (--after)", fmt::join(app.awaited, " and ")));
  } else if (!cluster_.writeError.empty()) {
    say("store", cluster_.writeError);
  } else if (app.attempt().state != AttemptState::PLACING && !app.masterRegistered) {
    say("none", "its master is starting, and has yet to ask for anything");
  } else {
    askScheduler(caller, [&](Draft out) { app.id.write(out.initWhy()); });
  }
}

void ClientHandler::giveOverview(Caller caller) {
  const Totals& totals = cluster_.totals;
  CountsBy<NodeState> nodes;
  Resources capacity;
  Resources used;
  for (const auto& [name, node] : cluster_.nodes) {
    nodes.add(node.standing());
    used += node.used;
    if (!node.gone() && node.standing() != NodeState::DRAINED) {
      capacity += Resources::from(node.spec->getCapacity());
    }
  }
  CountsBy<AppState> apps = totals.appsInHistory;
  for (const uint32_t number : applications_.unfinished()) {
    apps.add(cluster_.apps.at(number).state);
  }
  askScheduler(caller, [&](Draft draft) {
    auto out = draft.initOverview();
    out.setStartedAt(totals.startedAt);
    capacity.write(out.initCapacity());
    used.write(out.initUsed());
    out.setContainers(containers_.size());
    out.setNodes(nodes.all());
    out.setApps(apps.all());
    out.setAppsSubmitted(totals.appsSubmitted);
    out.setAppsFinished(totals.appsFinished.all());
    out.setTasksFinished(totals.tasksFinished.all());
    out.setContainersEnded(totals.containersEnded.all());
    cluster_.journal.commits().write(out.initCommits());
    copyInto(out.initPreemptions(totals.preemptions.size()), totals.preemptions);
  });
}

void ClientHandler::dryRun(Caller caller, Who who, wire::AppSpec::Reader spec) {
  requireWritable();
  const auto admitted = admit(cluster_, who, spec);
  if (const auto awaited = applications_.unfinishedAmong(admitted->getAfter()); !awaited.empty()) {
    answer(caller, [&](Draft out) {
      out.initExplanation().setCause("after");
      out.getExplanation().setText(clipped(
          fmt::format("it would run after application {} (--after)", fmt::join(awaited, " and "))));
    });
    return;
  }
  const auto asks =
      spec.getMaster().isUnmanaged()
          ? std::vector<Owned<wire::Ask>>()
          : asksFor(*admitted,
                    spec.getMaster().isBatch() ? spec.getMaster().getBatch().getTasks() : 1);
  askScheduler(caller, [&](Draft out) {
    auto trial = out.initTryAsks();
    describeAttempt(*admitted, str(who.getName()), trial.initAttempt());
    trial.getAttempt().initApp().setNumber(UINT32_MAX);  // After every real one.
    copyInto(trial.initAsks(asks.size()), asks);
    trial.setAvoid(admitted->getConstraints().getAvoid());
  });
}

void ClientHandler::askScheduler(Caller caller, const std::function<void(Draft)>& fill) {
  beginWaiting(caller);
  lastQuestion_ = std::max(1U, lastQuestion_ + 1);
  withScheduler_[lastQuestion_] = caller;
  cluster_.exchange.send(Address::kScheduler, [&](Draft out) {
    out.setCall(lastQuestion_);
    fill(out);
  });
}

void ClientHandler::receiveFromScheduler(Received answer) {
  if (const auto entry = withScheduler_.extract(answer.getCall())) {
    const Caller caller = entry.mapped();
    endWaiting(caller);
    cluster_.exchange.send(caller.address,
                           Message(answer).with([&](Draft out) { out.setCall(caller.call); }));
  }
}

}  // namespace heddle::manager
