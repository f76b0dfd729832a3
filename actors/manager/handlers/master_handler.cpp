#include "actors/manager/handlers/master_handler.hpp"

#include <algorithm>

#include "actors/manager/admission.hpp"
#include "actors/manager/inbox.hpp"
#include "actors/manager/lifecycle/master_kinds.hpp"
#include "actors/model/cancellation.hpp"
#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "actors/policy/setting_names.hpp"

namespace heddle::manager {
namespace {

bool mayClaim(const App& app, wire::Container::Reader container) {
  return ContainerId::of(container).app == app.id && !container.getHoldsMaster() &&
         Resources::from(container.getSize()).isValidSize() &&
         sizeInBytes(container) <= 4 * limits::kKib;
}

}  // namespace

void MasterHandler::receive(Address from, Who who, Received message) {
  if (message.isRegisterMaster() && !hasSession(from)) {
    registerMaster(from, who, message.getRegisterMaster());
    return;
  }
  const App* app = appServedBy(from, who);
  if (app == nullptr || !app->master.registered) {
    return;
  }
  AppTable::masterOf(*app).silentTicks = 0;
  if (takes<FromMaster>(message)) {
    serve(*app, message);
  } else if (traitsOf(app->kind).runsTasks) {
    serveTasks(*app, message);
  }
}

void MasterHandler::onClosed(Address from, Who who, std::string_view why) {
  if (const App* app = appServedBy(from, who)) {
    AppTable::masterOf(*app).silentTicks = 0;
    lifecycles_.apps.onMasterDisconnected(*app, why);
  }
  sessions_.erase(from);
  nodeWatchers_.erase(from);
}

const App* MasterHandler::appServedBy(Address from, Who who) const {
  const auto session = sessions_.find(from);
  // A built-in master can crash before it has a session.
  const App* app = cluster_.apps().find(
      session != sessions_.end() ? session->second : AppId::from(who.getContainer().getApp()));
  return app != nullptr && app->master.address == from ? app : nullptr;
}

void MasterHandler::registerMaster(Address from, Who who, wire::RegisterMaster::Reader request) {
  const App* app = cluster_.apps().find(AppId::from(request.getApp()));
  const ContainerId named = ContainerId::from(request.getMaster());
  if (app == nullptr || !isMasterOf(*app, from, who, named)) {
    outbox_.dismiss(from, app != nullptr && app->outcome ? app->outcome->getDiagnostics().cStr()
                                                         : "its attempt is over");
    return;
  }
  MasterLink& master = AppTable::masterOf(*app);
  if (master.address != from) {
    outbox_.hangUp(master.address);
  }
  master.address = from;
  master.registered = true;
  master.refusedAsk.reset();
  master.silentTicks = 0;
  sessions_[from] = app->id;
  lifecycles_.blocks.forgetMasters(*app);
  if (request.hasContact()) {
    cluster_.apps().setContact(*app, admitContact(request.getContact()));
  }
  cluster_.apps().registerMaster(*app);
  const MasterTraits traits = traitsOf(app->kind);
  if (!traits.runsTasks) {
    cluster_.apps().startWork(*app);
  }
  if (traits.seesCluster) {
    const auto passFor = who.getRole() != wire::Role::MASTER && isIdOfMaster(*app, named)
                             ? std::optional(named)
                             : std::nullopt;
    nodeWatchers_[from] = passFor;
    for (const auto& [name, node] : cluster_.nodes().all()) {
      describe(node, from, passFor);
    }
    askForHeadroom(*app);
    lifecycles_.apps.tellTerms(*app);
  }
  reconcile(*app, request.getHeld());
  lifecycles_.apps.onMasterRegistered(*app);
}

// Brings the master's idea of its containers, and the manager's, into line.
void MasterHandler::reconcile(const App& app, capnp::List<wire::Container>::Reader held) {
  const Address master = app.master.address;
  outbox_.clearAsks(app.id);
  lifecycles_.resizes.forgetWishes(app);
  for (const auto container : held) {
    if (mayClaim(app, container)) {
      lifecycles_.containers.claim(container);
    }
  }
  for (const ContainerId& id : app.containers->ids) {
    const ContainerRow& row = *cluster_.containers().find(id);
    const Report report = row.report.unpacked();
    if (row.state == ContainerState::kLaunched && !row.stop &&
        !report->getContainer().getHoldsMaster()) {
      outbox_.send(master, [&](Draft out) { out.setInherited(report->getContainer()); });
      lifecycles_.resizes.announce(id);
    }
  }
  if (std::exchange(AppTable::masterOf(app).lacksSpec, false)) {
    outbox_.send(master, [&](Draft out) { out.setSpecChanged(*app.spec); });
  }
  outbox_.send(master, [&](Draft out) { out.setMasterRegistered(app.attempt().number); });
  if (!app.wantsWork()) {
    outbox_.send(master, [](Draft out) { out.setShutdown(); });
  }
  lifecycles_.containers.revokeGrants(app, "its master connected again before launching it");
}

void MasterHandler::serve(const App& app, Received message) {
  switch (kindIn<FromMaster>(message)) {
    case FromMaster::REGISTER_MASTER: break;  // A repeat.
    case FromMaster::HEARTBEAT: askForHeadroom(app); break;
    case FromMaster::ASK: ask(app, message.getAsk()); break;
    case FromMaster::CHECK_PLACES: checkPlaces(app, message.getCheckPlaces()); break;
    case FromMaster::AVOID:
      if (message.getAvoid().size() <= limits::kPlacesNamed) {
        outbox_.avoid(app.id, strings(message.getAvoid()));
      }
      break;
    case FromMaster::LAUNCH: launch(app, message.getLaunch()); break;
    case FromMaster::KEEP_BLOCK:
    case FromMaster::DROP_BLOCK:
      if (!lifecycles_.blocks.obey(app, message)) {
        outbox_.hangUp(app.master.address);
      }
      break;
    case FromMaster::RELEASE:
      if (const auto id = ContainerId::from(message.getRelease()); id.app == app.id) {
        lifecycles_.containers.stop(
            id, wire::ExitReason::RELEASED,
            std::string(app.tasks.isCancelledIn(id) ? kCancelledDiagnostics : ""));
      }
      break;
    case FromMaster::RESIZE: lifecycles_.resizes.onWish(app, message.getResize()); break;
    case FromMaster::PROGRESS:
      cluster_.apps().setProgress(
          app, message.getProgress() > 0 ? std::min(message.getProgress(), 1.0F) : 0);
      break;
    case FromMaster::CONTACT:
      cluster_.apps().setContact(app, admitContact(message.getContact()));
      break;
    case FromMaster::POST: post(app, message); break;
    case FromMaster::FINISH: lifecycles_.apps.onMasterFinished(app, message.getFinish()); break;
  }
}

void MasterHandler::serveTasks(const App& app, Received message) {
  switch (kindIn<FromTaskMaster>(message)) {
    case FromTaskMaster::RECORD_TASK:
      cluster_.apps().recordTask(app, message.getRecordTask());
      break;
    case FromTaskMaster::YIELD:
      lifecycles_.containers.preempt(ContainerId::from(message.getYield().getContainer()),
                                     message.getYield().getGraceMs());
      break;
    case FromTaskMaster::READ_LINES:
      cluster_.apps().readInputLines(app, message.getReadLines(),
                                     [this, master = app.master.address](auto page) {
                                       outbox_.send(master, [&](Draft out) { out.setLines(page); });
                                     });
      break;
  }
}

void MasterHandler::ask(const App& app, wire::Ask::Reader ask) {
  if (!app.wantsWork()) {
    return;
  }
  if (traitsOf(app.kind).asksAreAdmitted) {
    outbox_.ask(app.id, ask);
    return;
  }
  auto& refused = AppTable::masterOf(app).refusedAsk;
  try {
    outbox_.ask(app.id, *admitAsk(cluster_, app, ask));
    if (refused && refused->priority == ask.getPriority() &&
        refused->requestId == ask.getRequestId()) {
      refused.reset();
    }
  } catch (const Error& error) {
    if (ask.getCount() > 0) {
      refused = std::make_unique<RefusedAsk>(
          RefusedAsk{ask.getPriority(), ask.getRequestId(), clipped(error.what())});
    }
    const auto withdrawn = Owned<wire::Ask>::build([&](auto out) {
      out.setPriority(ask.getPriority());
      out.setRequestId(ask.getRequestId());
    });
    outbox_.ask(app.id, *withdrawn);
    outbox_.send(ask.getCount() > 0 ? app.master.address : Address::kNobody, [&](Draft out) {
      out.initAskRefused().setAsk(ask);
      out.getAskRefused().setReason(
          clipped(inOwnTerms(error.what(), *app.settingNames, Concerns::kWorker)));
    });
  }
}

void MasterHandler::checkPlaces(const App& app, wire::PlaceCheck::Reader check) {
  try {
    requireFittingPlace(cluster_, app, check);
  } catch (const Error& error) {
    outbox_.send(app.master.address, [&](Draft out) {
      out.initPlacesRefused().setTicket(check.getTicket());
      out.getPlacesRefused().setReason(clipped(error.what()));
    });
  }
}

void MasterHandler::launch(const App& app, wire::Launch::Reader launch) {
  LaunchRequest request{Command::from(launch.getCommand())};
  if (launch.hasCommandPatch()) {
    request.patched = lifecycles_.blocks.resolve(app, launch.getCommandPatch());
    if (!request.patched ||
        !isSound(*request.patched.patch, view(request.patched.block->getKeepBlock().getBytes()))) {
      outbox_.hangUp(app.master.address);  // Its block was lost. The master will register again.
      return;
    }
  }
  lifecycles_.launcher.launch(app, launch.getGrant(), std::move(request));
}

void MasterHandler::post(const App& app, Received message) {
  const auto id = ContainerId::from(message.getPost().getWorker());
  if (const ContainerRow* row = id.app == app.id ? cluster_.containers().find(id) : nullptr) {
    outbox_.send(row->worker, Message(message));
  }
}

void MasterHandler::askForHeadroom(const App& app) {
  outbox_.send(Address::kScheduler, [&](Draft out) { app.id.write(out.initGetHeadroom()); });
}

void MasterHandler::publish(const std::vector<const Node*>& changed) {
  for (const Node* node : changed) {
    for (const auto& [master, passFor] : nodeWatchers_) {
      describe(*node, master, passFor);
    }
  }
}

void MasterHandler::describe(const Node& node, Address master,
                             const std::optional<ContainerId>& passFor) {
  outbox_.send(master, [&](Draft out) {
    node.write(out.initNodeChanged());
    if (passFor) {
      out.getNodeChanged().setPass(derivePass(node.key, passFor->text()));
    }
  });
}

}  // namespace heddle::manager
