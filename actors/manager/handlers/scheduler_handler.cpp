#include "actors/manager/handlers/scheduler_handler.hpp"

#include "actors/manager/inbox.hpp"

namespace heddle::manager {

void SchedulerHandler::receive(Received message) {
  switch (kindIn<FromScheduler>(message)) {
    case FromScheduler::PLACED: onPlaced(message.getPlaced()); break;
    case FromScheduler::PREEMPT:
      lifecycles_.containers.preempt(ContainerId::from(message.getPreempt()), 0);
      break;
    case FromScheduler::STOP: onDisplaced(message.getStop()); break;
    case FromScheduler::PREEMPTION_WARNING: onPreemptionWarning(message); break;
    case FromScheduler::SPARED:
      cluster_.preemptions().onSpared(ContainerId::from(message.getSpared()));
      break;
    case FromScheduler::APP_HEADROOM: onHeadroom(message.getAppHeadroom()); break;
    case FromScheduler::TOO_MANY_ASKS: onTooManyAsks(AppId::from(message.getTooManyAsks())); break;
    case FromScheduler::SET_TIME_LIMIT:
      lifecycles_.timeLimits.onSchedulerAnswer(message.getSetTimeLimit());
      break;
    case FromScheduler::ROOM_MADE: lifecycles_.resizes.onRoomMade(message.getRoomMade()); break;
    case FromScheduler::PAST_USE: cluster_.pastUse().store(message.getPastUse()); break;
    case FromScheduler::EXPLANATION:
    case FromScheduler::QUEUES:
    case FromScheduler::APP_SHARES:
    case FromScheduler::OVERVIEW: replies_.passOn(message); break;
  }
}

// The scheduler runs behind the manager, so the application or the node may have moved on.
void SchedulerHandler::onPlaced(wire::Container::Reader container) {
  pacing_.onPlaced();
  const ContainerId id = ContainerId::of(container);
  const App* app = cluster_.apps().find(id.app);
  const Node* known = cluster_.nodes().find(view(container.getNode()));
  const Node& node = known != nullptr ? *known : removedNode_;
  const bool nodeRuns = node.standing() == NodeState::RUNNING;
  const bool wanted = app != nullptr && app->wantsWork() && app->attempt().number == id.attempt &&
                      cluster_.containers().find(id) == nullptr &&
                      (container.getHoldsMaster() ? app->attempt().state == AttemptState::PLACING
                                                  : app->master.registered);
  if (!wanted) {
    cluster_.outbox().free(id);
  } else if (!container.getHoldsMaster()) {
    lifecycles_.apps.needMaster(*app);
    cluster_.outbox().send(app->master.address, lifecycles_.containers.grant(node, container));
    if (!nodeRuns) {  // Hearing of the grant and of its end makes the master ask again.
      lifecycles_.containers.giveUp(id, wire::ExitReason::REVOKED,
                                    "its node closed as it was placed");
    }
  } else if (nodeRuns) {
    lifecycles_.apps.launchMaster(*app, node, container);
  } else {
    cluster_.outbox().free(id);
    lifecycles_.apps.stateFirstAsks(*app);
  }
}

void SchedulerHandler::onPreemptionWarning(Received message) {
  const auto warning = message.getPreemptionWarning();
  const auto id = ContainerId::from(warning.getContainer());
  if (const App* app = cluster_.apps().find(id.app)) {
    cluster_.outbox().log(Level::kInfo, "preempting {} in queue {}", id.text(), app->queue);
    if (const ContainerRow* row = cluster_.containers().find(id)) {
      cluster_.preemptions().onWarned(row->report.unpacked()->getContainer(), warning.getGraceMs(),
                                      AppId::from(warning.getClaimant()));
    }
    cluster_.outbox().send(app->master.listener(), Message(message));
  }
}

// It is in the way of a calendar entry. A master hears of every preemption before the end.
void SchedulerHandler::onDisplaced(wire::Stop::Reader order) {
  const ContainerId id = ContainerId::from(order.getContainer());
  const ContainerRow* row = cluster_.containers().find(id);
  if (const App* app = cluster_.apps().find(id.app);
      app != nullptr && row != nullptr && !row->stop &&
      order.getReason() == wire::ExitReason::PREEMPTED) {
    const uint64_t graceMs = uint64_t{cluster_.config().getTimeouts().getStopSeconds()} * 1000;
    cluster_.preemptions().onDisplaced(row->report.unpacked()->getContainer(), graceMs,
                                       order.getCalendarEntry());
    cluster_.outbox().send(app->master.listener(), [&](Draft out) {
      id.write(out.initPreemptionWarning().initContainer());
      out.getPreemptionWarning().setGraceMs(graceMs);
    });
  }
  lifecycles_.containers.stop(id, order.getReason(), str(order.getDiagnostics()));
}

void SchedulerHandler::onHeadroom(wire::AppHeadroom::Reader news) {
  if (const App* app = cluster_.apps().find(AppId::from(news.getApp()))) {
    cluster_.outbox().send(app->master.listener(),
                           [&](Draft out) { out.setHeadroom(news.getHeadroom()); });
  }
}

void SchedulerHandler::onTooManyAsks(const AppId& id) {
  if (const App* app = cluster_.apps().find(id)) {
    lifecycles_.apps.decide(
        *app, makeOutcome(
                  AppState::FAILED, 1,
                  fmt::format("its master had more than {} distinct asks; let like tasks share one",
                              limits::kAsksPerApp)));
  }
}

}  // namespace heddle::manager
