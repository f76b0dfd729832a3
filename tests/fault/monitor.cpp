#include "tests/fault/monitor.hpp"

#include "actors/core/heartbeat.hpp"
#include "actors/manager/manager.hpp"
#include "actors/scheduler/scheduler.hpp"
#include "runtime/config/config.hpp"

namespace heddle::explorer {

Monitor::Monitor(Run& run)
    : run_(run), firstConfig_(Config::parse({"config", run.firstConfig}).settings) {
  for (const auto create :
       {checkPlacements,   checkWaiting,         checkPreemption,    checkSchedulerReports,
        checkCommands,     checkReports,         checkCredentials,   checkUnmanagedMasters,
        checkKillReasons,  checkApplications,    checkTasks,         checkSteering,
        checkSweeps,       checkSizes,           checkTaskListings,  checkContainers,
        checkNodes,        checkNodeListings,    checkPrerequisites, checkLifetimes,
        checkAttempts,     checkSignals,         checkRetention,     checkSharedHistory,
        checkFrames,       checkSchedulerTables, checkSkipping,      checkHolds,
        checkLending,      checkWithinQueue,     checkMoving,        checkManagerTables,
        checkSpecs,        checkSettingNames,    checkCalendar,      checkFairness,
        checkDisks,        checkFullDisks,       checkPorts,         checkUsage,
        checkLeavingNodes, checkUserCaps,        checkResizes,       checkAccess,
        checkAppFigures,   checkLoans,           checkFeatures,      checkPreemptionList,
        checkPinning,      checkChannels,        checkHeartbeats}) {
    checks_.push_back(create(run));
  }
  run.cluster.observe(*this);
  run.cluster.disk().onCommit = [this](auto changes) { onCommit(changes); };
  onStart("manager");
  poll();
}

void Monitor::atRest() {
  tell(&Check::atRest);
}

// Out of step with the actors' ticks.
void Monitor::poll() {
  if (polling_) {
    review();
    tell(&Check::poll);
    run_.after(Duration(730), [this] { poll(); });
  }
}

void Monitor::review() {
  run_.synchronised = manager_.inTransit == 0 && !manager_.unsettled && !manager_.readOnly &&
                      run_.cluster.isAlive("manager");
}

void Monitor::onStart(const std::string& process) {
  if (process != "manager") {
    return;
  }
  const uint32_t epoch = run_.cluster.disk().epoch();
  manager_ = {.readOnly = std::exchange(epoch_, epoch) == epoch};
  const Record reload = run_.stored(keys::kReload);
  run_.model.emplace(reload ? reload->getReload().getConfig() : *firstConfig_);
  run_.clients.dropTests();
  run_.placementsPaused = run_.schedulerIsLate = false;
  run_.mayReserve = !run_.plan.uniform;
  tell(&Check::onManagerStart);
}

void Monitor::onReceive(const sim::Party& receiver, Address from, Received message) {
  while (const auto trigger = run_.triggers.extract(message.which())) {
    run_.cluster.afterSteps(run_.dice.between(0, 6), trigger.mapped());
  }
  if (receiver.actor == "keeper") {
    tell(&Check::onKeeperInput, receiver.process, message);
  } else if (receiver.superseded) {
    if (receiver.actor == "manager" && from >= Address::kFirstConnection) {
      tell(&Check::onFormerManagerInput, message);
      run_.clients.onReceived(message.getCall(), {});
    }
  } else if (receiver.actor == "manager") {
    onManagerInput(from, message);
  } else if (receiver.actor == "scheduler" && !message.isTick()) {
    --manager_.inTransit;
    // Even with like cores, work may not fit where it avoids a node or has outgrown its memory.
    run_.mayReserve |= (message.isAppAvoids() && message.getAppAvoids().getPlaces().size() > 0) ||
                       (message.isAppAsk() && message.getAppAsk().getAsk().getPriority() < 0);
    if (message.isAllowPlacements()) {
      run_.placementsPaused = message.getAllowPlacements() == 0;
      run_.schedulerIsLate = run_.schedulerIsLate || run_.placementsPaused;
    }
    run_.model->passTime(run_.wallClock());
    tell(&Check::onSchedulerInput, message);
    run_.model->onInput(message);
  }
}

void Monitor::onManagerInput(Address from, Received message) {
  if (isAnyHeartbeat(message)) {
    if (const auto peer = manager_.peers.find(from); peer != manager_.peers.end()) {
      tell(&Check::onHeartbeat, *peer->second, message);
    }
    return;
  }
  review();
  manager_.unsettled = true;
  if (message.isOpened()) {
    manager_.peers[from] = Owned<wire::Identity>(message.getOpened());
  } else if (from == Address::kScheduler || from == Address::kStore) {
    --manager_.inTransit;
  }
  const auto peer = manager_.peers.find(from);
  if (peer == manager_.peers.end()) {
    return;
  }
  tell(&Check::onManagerInput, *peer->second, message);
  if (message.getCall() != 0) {
    std::vector<OnAnswer> tests;
    for (const auto& check : checks_) {
      if (OnAnswer test = run_.synchronised ? check->judge(*peer->second, message) : OnAnswer()) {
        tests.push_back(std::move(test));
      }
    }
    run_.clients.onReceived(message.getCall(), std::move(tests));
  }
}

void Monitor::onSend(const sim::Party& sender, Address to, Received message) {
  if (message.isPreemptionWarning()) {
    run_.warned.insert(ContainerId::from(message.getPreemptionWarning().getContainer()));
  }
  if (message.isStop() && sender.actor == "scheduler") {
    run_.displaced.insert(ContainerId::from(message.getStop().getContainer()));
  }
  if (sender.superseded) {
    if (sender.actor == "manager") {
      tell(&Check::onFormerManagerOutput, to, message);
    }
    return;
  }
  if (sender.actor == "scheduler") {
    ++manager_.inTransit;
    onSchedulerOutput(message);
  } else if (sender.actor == "manager") {
    manager_.inTransit += to == Address::kScheduler || to == Address::kStore ? 1 : 0;
    tell(&Check::onManagerOutput, to, message);
  }
}

void Monitor::onSchedulerOutput(Received message) {
  run_.model->passTime(run_.wallClock());
  run_.model->activate();
  tell(&Check::onSchedulerOutput, message);
  if (message.isPlaced()) {
    run_.model->onPlaced(message.getPlaced(), run_.wallClock());
  } else if (message.isRoomMade()) {
    run_.model->onRoomMade(message.getRoomMade());
  }
}

void Monitor::onSettled(const sim::Party& party, const Actor& state) {
  if (party.superseded) {
    return;
  }
  if (party.actor == "manager") {
    manager_.unsettled = false;
    if (manager_.inTransit == 0 && !manager_.readOnly) {
      tell(&Check::onManagerTables, dynamic_cast<const manager::Manager&>(state).cluster());
    }
  } else if (party.actor == "scheduler") {
    run_.model->activate();
    if (!run_.schedulerIsLate) {
      tell(&Check::onSchedulerSettled);
      tell(&Check::onSchedulerTables, dynamic_cast<const scheduler::Scheduler&>(state).engine());
    }
    ++run_.model->step;
  }
}

void Monitor::onCommit(capnp::List<wire::Change>::Reader changes) {
  epoch_ = run_.cluster.disk().epoch();  // A restore raises it too.
  for (const auto change : changes) {
    if (change.isPut() && change.getPut().isApp()) {
      const auto app = change.getPut().getApp();
      run_.keysByApp.emplace(app.getReport().getId().getNumber(), str(app.getSubmitKey()));
    }
  }
  for (const auto change : changes) {
    tell(&Check::onStored, change);
  }
}

}  // namespace heddle::explorer
