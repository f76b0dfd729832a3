#include "actors/manager/handlers/master_handler.hpp"

#include "actors/manager/admission.hpp"
#include "actors/model/error.hpp"
#include "actors/model/store_keys.hpp"
#include "actors/model/text.hpp"

namespace heddle::manager {
namespace {

using wire::ExitReason;

constexpr const char* kPreemptedWhy = "its queue had borrowed the space, and another needs it back";

bool speaksFor(Address from, wire::Identity::Reader who, const App& app, const ContainerId& named) {
  if (app.attempt().state == AttemptState::ENDED) {
    return false;
  }
  switch (app.kind) {
    case MasterKind::BATCH: return from == app.master;
    case MasterKind::MANAGED:
      if (who.getRole() == wire::Role::NODE) {  // It sees the master's own credential anyway.
        return app.attempt().runsIn(named) &&
               app.attempt().master->getContainer().getNode() == who.getName();
      }
      return who.getRole() == wire::Role::MASTER &&
             app.attempt().runsIn(ContainerId::from(who.getContainer()));
    default:
      return who.getRole() == wire::Role::USER && view(who.getName()) == app.user &&
             (!who.getRemote() || app.spec->getRemote());
  }
}

bool mayClaim(const App& app, wire::Container::Reader container) {
  return ContainerId::of(container).app == app.id && !container.getHoldsMaster() &&
         Resources::from(container.getSize()).isValidSize() &&
         sizeInBytes(container) <= 4 * limits::kKib;
}

}  // namespace

void MasterHandler::receive(Address from, wire::Identity::Reader who, Received message) {
  if (message.isRegisterMaster()) {
    registerMaster(from, who, message.getRegisterMaster());
    return;
  }
  const auto session = sessions_.find(from);
  // A built-in master can crash before it has a session.
  App* app = cluster_.findApp(
      session != sessions_.end() ? session->second : AppId::from(who.getContainer().getApp()));
  if (app != nullptr && app->master == from) {
    app->silentTicks = 0;
    if (message.isClosed()) {
      disconnect(*app, str(message.getClosed()));
    } else if (message.isHeartbeat() && app->masterRegistered) {
      askForHeadroom(*app);
    } else if (app->masterRegistered) {
      serve(*app, message);
    }
  }
  if (message.isClosed()) {
    sessions_.erase(from);
    observers_.erase(from);
    spokenFor_.erase(from);
  }
}

void MasterHandler::registerMaster(Address from, wire::Identity::Reader who,
                                   wire::RegisterMaster::Reader request) {
  if (sessions_.contains(from)) {
    return;
  }
  App* app = cluster_.findApp(AppId::from(request.getApp()));
  const ContainerId named = ContainerId::from(request.getMaster());
  if (app == nullptr || !speaksFor(from, who, *app, named)) {
    dismiss(from, app != nullptr && app->outcome ? str(app->outcome->getDiagnostics())
                                                 : "its attempt is over");
    return;
  }
  if (app->master != from) {
    cluster_.exchange.hangUp(app->master);
  }
  app->master = from;
  app->masterRegistered = true;
  app->silentTicks = 0;
  sessions_[from] = app->id;
  containers_.blocks().forgetMasters(*app);
  if (who.getRole() == wire::Role::NODE) {
    spokenFor_[from] = named;
  }
  if (advance(kAttemptTransitions, app->attempt().state, AttemptEvent::kRegistered)) {
    cluster_.save(*app);
  }
  if (app->kind != MasterKind::BATCH) {
    app->startWork(cluster_.context.now());
    observers_.insert(from);
    for (const auto& entry : cluster_.nodes) {
      describe(from, entry.second);
    }
    askForHeadroom(*app);
  }
  brief(*app, request);
}

// Brings the master's idea of its containers, and the manager's, into line.
void MasterHandler::brief(App& app, wire::RegisterMaster::Reader request) {
  cluster_.exchange.send(Address::kScheduler,
                         [&](Draft out) { app.id.write(out.initClearAsks()); });
  for (const auto container : request.getHeld()) {
    if (mayClaim(app, container)) {
      containers_.claim(container);
    }
  }
  for (const ContainerId& id : app.containers) {
    const Containers::Row& row = *containers_.find(id);
    const Report report = row.report.unpacked();
    if (row.state == ContainerState::kLaunched && !row.stop &&
        !report->getContainer().getHoldsMaster()) {
      cluster_.exchange.send(app.master,
                             [&](Draft out) { out.setInherited(report->getContainer()); });
    }
  }
  cluster_.exchange.send(app.master,
                         [&](Draft out) { out.setMasterRegistered(app.attempt().number); });
  if (!app.wantsWork()) {
    cluster_.exchange.send(app.master, [](Draft out) { out.setShutdown(); });
  }
  containers_.revokeGrants(app, "its master connected again before launching it");
}

void MasterHandler::serve(App& app, Received message) {
  switch (message.which()) {
    case wire::Message::ASK: ask(app, message.getAsk()); break;
    case wire::Message::CHECK_PLACES: checkPlaces(app, message.getCheckPlaces()); break;
    case wire::Message::LAUNCH: launch(app, message.getLaunch()); break;
    case wire::Message::KEEP_BLOCK:
    case wire::Message::DROP_BLOCK:
      if (!containers_.blocks().obey(app, message)) {
        cluster_.exchange.hangUp(app.master);
      }
      break;
    case wire::Message::RELEASE:
      if (const auto id = ContainerId::from(message.getRelease()); id.app == app.id) {
        containers_.stop(id, ExitReason::RELEASED, "");
      }
      break;
    case wire::Message::AVOID:
      if (message.getAvoid().size() <= limits::kPlacesNamed) {
        cluster_.avoid(app, message.getAvoid());
      }
      break;
    case wire::Message::PROGRESS:
      app.progress = message.getProgress() > 0 ? std::min(message.getProgress(), 1.0F) : 0;
      cluster_.touch(app);
      break;
    case wire::Message::CONTACT:
      app.contact = admitContact(message.getContact());
      cluster_.save(app);
      break;
    case wire::Message::FINISH: applications_.finish(app, message.getFinish()); break;
    case wire::Message::POST: {
      const auto id = ContainerId::from(message.getPost().getWorker());
      if (const auto* row = id.app == app.id ? containers_.find(id) : nullptr) {
        cluster_.exchange.send(row->worker, Message(message));
      }
      break;
    }
    default:
      if (app.kind == MasterKind::BATCH) {
        serveBatch(app, message);
      }
  }
}

void MasterHandler::serveBatch(App& app, Received message) {
  if (message.isRecordTask()) {
    applications_.recordTask(app, message.getRecordTask());
  } else if (message.isYield()) {
    containers_.stopWithin(ContainerId::from(message.getYield().getContainer()),
                           ExitReason::PREEMPTED, kPreemptedWhy, message.getYield().getGraceMs());
  } else if (message.isReadLines()) {
    cluster_.journal.readLines(keys::input(app.user, app.submitKey), message.getReadLines(),
                               [this, master = app.master](auto page) {
                                 cluster_.exchange.send(master,
                                                        [&](Draft out) { out.setLines(page); });
                               });
  }
}

void MasterHandler::launch(App& app, wire::Launch::Reader launch) {
  LaunchRequest request{Command::from(launch.getCommand())};
  if (launch.hasCommandPatch()) {
    request.patched = containers_.blocks().resolve(app, launch.getCommandPatch());
    if (!request.patched ||
        !isSound(*request.patched.patch, view(request.patched.block->getKeepBlock().getBytes()))) {
      cluster_.exchange.hangUp(app.master);  // As for any lost message.
      return;
    }
  }
  containers_.launch(app, launch.getGrant(), std::move(request));
}

void MasterHandler::checkPlaces(const App& app, wire::PlaceCheck::Reader check) {
  try {
    requireFittingPlace(cluster_, app, check);
  } catch (const Error& error) {
    cluster_.exchange.send(app.master, [&](Draft out) {
      out.initPlacesRefused().setTicket(check.getTicket());
      out.getPlacesRefused().setReason(clipped(error.what()));
    });
  }
}

void MasterHandler::ask(App& app, wire::Ask::Reader ask) {
  if (!app.wantsWork()) {
    return;
  }
  if (app.kind == MasterKind::BATCH) {
    cluster_.ask(app, ask);  // Admitted at submit; no later policy takes that back.
    return;
  }
  try {
    cluster_.ask(app, *admitAsk(cluster_, app, ask));
  } catch (const Error& error) {
    const auto withdrawn = Owned<wire::Ask>::build([&](auto out) {
      out.setPriority(ask.getPriority());
      out.setRequestId(ask.getRequestId());
    });
    cluster_.ask(app, *withdrawn);
    cluster_.exchange.send(ask.getCount() > 0 ? app.master : Address::kNobody, [&](Draft out) {
      out.initAskRefused().setAsk(*withdrawn);
      out.getAskRefused().setReason(clipped(error.what()));
    });
  }
}

void MasterHandler::disconnect(App& app, const std::string& why) {
  app.master = Address::kNobody;
  app.masterRegistered = false;
  cluster_.exchange.send(Address::kScheduler,
                         [&](Draft out) { app.id.write(out.initClearAsks()); });
  if (app.kind == MasterKind::BATCH) {
    applications_.endAttempt(app, true, "the batch master crashed: " + why);
  }
}

void MasterHandler::receiveFromWorker(Address from, wire::Identity::Reader who, Received message) {
  const ContainerId id = ContainerId::from(who.getContainer());
  const App* app = cluster_.findApp(id.app);
  if (app == nullptr || app->finished()) {
    dismiss(from, "its application is over");
    return;
  }
  Containers::Row* row = containers_.find(id);
  if (row == nullptr) {
    return;  // Its node has yet to report it, or it is stale. It will repeat itself.
  }
  if (message.isClosed()) {
    row->worker = row->worker == from ? Address::kNobody : row->worker;
    return;
  }
  row->worker = from;
  if (message.isPost() && ContainerId::from(message.getPost().getWorker()) == id &&
      sizeInBytes(message) <= limits::kPageBytes) {
    cluster_.exchange.send(app->listener(), Message(message));
  }
}

void MasterHandler::receiveFromScheduler(Received message) {
  if (message.isPlaced()) {
    onPlaced(message.getPlaced());
  } else if (message.isPreempt()) {
    containers_.stopWithin(ContainerId::from(message.getPreempt()), ExitReason::PREEMPTED,
                           kPreemptedWhy, 0);
  } else if (message.isPreemptionWarning()) {
    const auto id = ContainerId::from(message.getPreemptionWarning().getContainer());
    if (const App* app = cluster_.findApp(id.app)) {
      cluster_.log(Level::kInfo, "preempting {} in queue {}", id.text(), app->queue);
      cluster_.exchange.send(app->listener(), Message(message));
    }
  } else if (message.isAppHeadroom()) {
    if (const App* app = cluster_.findApp(AppId::from(message.getAppHeadroom().getApp()))) {
      cluster_.exchange.send(app->listener(), [&](Draft out) {
        out.setHeadroom(message.getAppHeadroom().getHeadroom());
      });
    }
  } else if (App* app = cluster_.findApp(AppId::from(message.getTooManyAsks()))) {
    applications_.decide(
        *app,
        outcome(AppState::FAILED, 1,
                fmt::format("its master had more than {} distinct asks; let like tasks share one",
                            limits::kAsksPerApp)));
  }
}

void MasterHandler::onPlaced(wire::Container::Reader container) {
  const ContainerId id = ContainerId::of(container);
  App* app = cluster_.findApp(id.app);
  const bool nodeRuns =
      cluster_.findNode(view(container.getNode()))->standing() == NodeState::RUNNING;
  const bool wanted = app != nullptr && app->wantsWork() && app->attempt().number == id.attempt &&
                      containers_.find(id) == nullptr &&
                      (container.getHoldsMaster() ? app->attempt().state == AttemptState::PLACING
                                                  : app->masterRegistered);
  if (!wanted || (container.getHoldsMaster() && !nodeRuns)) {
    cluster_.exchange.send(Address::kScheduler, [&](Draft out) { id.write(out.initFree()); });
    if (wanted) {
      applications_.askForMaster(*app);
    }
  } else if (container.getHoldsMaster()) {
    applications_.startMaster(*app, container);
  } else {
    const auto grant = containers_.grant(container);
    cluster_.exchange.send(app->master, [&](Draft out) { out.setGranted(*grant); });
    if (!nodeRuns) {
      containers_.revoke(id, "its node closed as it was placed");  // So the master asks again.
    }
  }
}

void MasterHandler::publish() {
  for (const std::string& name : cluster_.changedNodes) {
    for (const Address master : observers_) {
      describe(master, *cluster_.findNode(name));
    }
  }
}

void MasterHandler::describe(Address master, const Node& node) {
  cluster_.exchange.send(master, [&](Draft out) {
    node.write(out.initNodeChanged());
    if (const auto found = spokenFor_.find(master); found != spokenFor_.end()) {
      out.getNodeChanged().setPass(
          cluster_.settings.passFor(found->second, view(node.spec->getName())));
    }
  });
}

void MasterHandler::askForHeadroom(const App& app) {
  cluster_.exchange.send(Address::kScheduler,
                         [&](Draft out) { app.id.write(out.initGetHeadroom()); });
}

void MasterHandler::dismiss(Address peer, const std::string& why) {
  cluster_.exchange.send(peer, [&](Draft out) { out.setDismissed(why); });
  cluster_.exchange.hangUp(peer);
}

}  // namespace heddle::manager
