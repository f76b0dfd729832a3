#include "actors/scheduler/scheduler.hpp"

namespace heddle::scheduler {
namespace {

constexpr std::chrono::milliseconds kFineTick{100};  // Only while something waits.

}  // namespace

Scheduler::Scheduler(Context& context, uint32_t epoch, wire::Policy::Reader policy)
    : Actor(context), engine_(policy, epoch, *this), lastReading_(context.now()) {}

// The engine's time never runs backwards. While anything waits on it, a jump forwards counts for no
// more than a few ticks, so no grace period is cut short.
void Scheduler::readClock() {
  if (std::exchange(clockRead_, true)) {
    return;
  }
  const uint64_t reading = context().now();
  const uint64_t passed = reading - std::min(reading, std::exchange(lastReading_, reading));
  engine_.setTime(engine_.now() +
                  static_cast<Millis>(tickRequested_ ? std::min<uint64_t>(passed, 1000) : passed));
}

void Scheduler::prepare(wire::Batch::Reader batch) {
  toFree_.clear();
  freed_ = 0;
  for (const auto message : batch.getMessages()) {
    if (message.isFree()) {
      toFree_.push_back(ContainerId::from(message.getFree()));
    }
  }
}

// Prefetches for the next few containers only, since more would not stay in the first-level cache.
void Scheduler::free(const ContainerId& id) {
  constexpr size_t kAhead = 8;
  if (freed_ % kAhead == 0 && freed_ < toFree_.size()) {
    engine_.prefetch(std::span(toFree_).subspan(freed_, std::min(kAhead, toFree_.size() - freed_)));
  }
  ++freed_;
  engine_.free(id);
}

void Scheduler::receive(Address /*from*/, Received message) {
  readClock();
  switch (message.which()) {
    case wire::Message::FREE: free(ContainerId::from(message.getFree())); break;
    case wire::Message::ALLOW_PLACEMENTS: allowed_ = message.getAllowPlacements(); break;
    case wire::Message::OFFER_NODE: engine_.offer(message.getOfferNode()); break;
    case wire::Message::ADMIT_ATTEMPT: engine_.admit(message.getAdmitAttempt()); break;
    case wire::Message::RELOAD: engine_.reconfigure(message.getReload().getPolicy()); break;
    case wire::Message::ADOPT: {
      const uint64_t startedAt = message.getAdopt().getStartedAt();
      engine_.adopt(message.getAdopt().getContainer(),
                    static_cast<Millis>(lastReading_ - std::min(lastReading_, startedAt)));
      break;
    }
    case wire::Message::TICK:
      tickRequested_ = false;
      tickDue_ = true;
      break;
    case wire::Message::TRY_ASKS: dryRuns_.add(Message(message)); break;
    case wire::Message::WHY:
    case wire::Message::LIST_QUEUES:
    case wire::Message::OVERVIEW:
    case wire::Message::GET_HEADROOM: questions_.emplace_back(message); break;
    default: receiveAboutApp(message);
  }
}

void Scheduler::receiveAboutApp(Received message) {
  const auto with = [&](wire::AppId::Reader id, const auto& act) {
    if (App* app = engine_.find(AppId::from(id))) {
      act(*app);
    }
  };
  if (message.isAppAsk()) {
    const auto wanted = message.getAppAsk();
    with(wanted.getApp(), [&](App& app) {
      engine_.ask(app, wanted.getAsk());
      if (app.askEntries > limits::kAsksPerApp) {
        engine_.clearAsks(app);
        send(Address::kMain, [&](Draft out) { app.id.write(out.initTooManyAsks()); });
      }
    });
  } else if (message.isAppAvoids()) {
    with(message.getAppAvoids().getApp(),
         [&](App& app) { engine_.avoid(app, strings(message.getAppAvoids().getPlaces())); });
  } else if (message.isClearAsks()) {
    with(message.getClearAsks(), [&](App& app) { engine_.clearAsks(app); });
  } else if (message.isRemoveApp()) {
    with(message.getRemoveApp(), [&](App& app) { engine_.remove(app); });
  } else if (message.isPrioritise()) {
    with(message.getPrioritise().getApp(),
         [&](App& app) { engine_.prioritise(app, message.getPrioritise().getPriority()); });
  } else if (message.isMove()) {
    with(message.getMove().getApp(),
         [&](App& app) { engine_.move(app, str(message.getMove().getQueue())); });
  }
}

void Scheduler::beforeSending() {
  if (std::exchange(tickDue_, false)) {
    engine_.tick();
  } else {
    engine_.schedule();
  }
  for (const Message& question : std::exchange(questions_, {})) {
    answer(*question);
  }
  while (const auto question = dryRuns_.take(engine_)) {
    answer(**question);
  }
  clockRead_ = false;
  if ((engine_.needsTicks() || !dryRuns_.empty()) && !std::exchange(tickRequested_, true)) {
    context().tickAfter(kFineTick);
  }
}

void Scheduler::answer(Received question) {
  send(Address::kMain, [&](Draft out) {
    out.setCall(question.getCall());
    if (question.isListQueues()) {
      const auto reports = reportQueues(engine_, preempted_);
      copyInto(out.initQueues(reports.size()), reports);
    } else if (question.isOverview()) {
      out.setOverview(question.getOverview());
      completeOverview(engine_, out.getOverview());
      grants_.write(out.getOverview().initGrants());
    } else if (question.isGetHeadroom()) {
      App* app = engine_.find(AppId::from(question.getGetHeadroom()));
      out.initAppHeadroom().setApp(question.getGetHeadroom());
      (app == nullptr ? Resources() : engine_.headroomOf(*app))
          .write(out.getAppHeadroom().initHeadroom());
    } else {
      const App* app = question.isWhy() ? engine_.find(AppId::from(question.getWhy())) : nullptr;
      const Explanation explanation = !question.isWhy() ? tryAsks(engine_, question.getTryAsks())
                                      : app != nullptr  ? explain(engine_, *app)
                                                        : Explanation{"none", "it has finished"};
      out.initExplanation().setCause(explanation.cause);
      out.getExplanation().setText(explanation.text);
    }
  });
}

void Scheduler::onPlaced(const Placement& placement) {
  const Allocation& allocation = placement.allocation;
  const Request& request = *allocation.request;
  ++placed_;
  grants_.add(placement.waited);
  send(Address::kMain, [&](Draft out) {
    auto container = out.initPlaced();
    allocation.id.write(container.initId());
    container.setNode(allocation.node->name);
    request.size.write(container.initSize());
    container.setPriority(request.key.priority);
    container.setRequestId(request.key.requestId);
    container.setUser(allocation.owner->app->user);
    container.setHoldsMaster(request.forMaster);
    container.setTimeLimitMs(request.timeLimit);
    container.setGangSize(placement.gangSize);
    container.setGangRank(placement.gangRank);
    if (request.group) {
      container.setGroup(*request.group);
    }
  });
}

void Scheduler::onWarned(const Allocation& victim, Millis grace) {
  ++preempted_[{leafOf(victim).partition->label, leafOf(victim).queue->path}];
  send(Address::kMain, [&](Draft out) {
    victim.id.write(out.initPreemptionWarning().initContainer());
    out.getPreemptionWarning().setGraceMs(grace);
  });
}

void Scheduler::onPreempted(const Allocation& victim) {
  send(Address::kMain, [&](Draft out) { victim.id.write(out.initPreempt()); });
}

}  // namespace heddle::scheduler
