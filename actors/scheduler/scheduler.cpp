#include "actors/scheduler/scheduler.hpp"

#include "actors/scheduler/explain/app_shares.hpp"
#include "actors/scheduler/inbox.hpp"
#include "actors/scheduler/placement/new_time_limit.hpp"
#include "actors/scheduler/placement/yielding.hpp"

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
  engine_.calendar().setWallClock(reading);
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
  const auto with = [&](wire::AppId::Reader id, const auto& act) {
    if (App* app = engine_.find(AppId::from(id))) {
      act(*app);
    }
  };
  switch (kindIn<FromManager>(message)) {
    case FromManager::FREE: free(ContainerId::from(message.getFree())); break;
    case FromManager::ALLOW_PLACEMENTS: allowed_ = message.getAllowPlacements(); break;
    case FromManager::OFFER_NODE: engine_.offer(message.getOfferNode()); break;
    case FromManager::REMOVE_NODE: removeNode(str(message.getRemoveNode().getNode())); break;
    case FromManager::ADMIT_ATTEMPT: engine_.admit(message.getAdmitAttempt()); break;
    case FromManager::RELOAD: engine_.reconfigure(message.getReload().getPolicy()); break;
    case FromManager::SCHEDULE_ENTRY:
      engine_.calendar().put(Booking(message.getScheduleEntry()));
      break;
    case FromManager::CANCEL_ENTRY: engine_.calendar().erase(message.getCancelEntry()); break;
    case FromManager::ADOPT: {
      const uint64_t startedAt = message.getAdopt().getStartedAt();
      engine_.adopt(message.getAdopt().getContainer(),
                    static_cast<Millis>(lastReading_ - std::min(lastReading_, startedAt)));
      break;
    }
    case FromManager::TICK:
      tickRequested_ = false;
      tickDue_ = true;
      break;
    case FromManager::TRY_ASKS: dryRuns_.add(Message(message)); break;
    case FromManager::WHY:
    case FromManager::LIST_QUEUES:
    case FromManager::GET_APP_SHARES:
    case FromManager::OVERVIEW:
    case FromManager::GET_HEADROOM: questions_.emplace_back(message); break;
    case FromManager::APP_ASK:
      with(message.getAppAsk().getApp(), [&](App& app) { ask(app, message.getAppAsk().getAsk()); });
      break;
    case FromManager::APP_AVOIDS:
      with(message.getAppAvoids().getApp(),
           [&](App& app) { engine_.avoid(app, strings(message.getAppAvoids().getPlaces())); });
      break;
    case FromManager::CLEAR_ASKS:
      with(message.getClearAsks(), [&](App& app) { engine_.clearAsks(app); });
      break;
    case FromManager::REMOVE_APP:
      with(message.getRemoveApp(), [&](App& app) { engine_.remove(app); });
      break;
    case FromManager::PRIORITISE:
      with(message.getPrioritise().getApp(), [&, wanted = message.getPrioritise()](App& app) {
        engine_.prioritise(app, wanted.getPriority(), wanted.getPassesUsers());
      });
      break;
    case FromManager::MAKE_ROOM: makeRoom(message.getMakeRoom()); break;
    case FromManager::PAST_USE: restorePastUse(message.getPastUse()); break;
    case FromManager::COLLECT_PAST_USE: reportPastUse(); break;
    case FromManager::CHANGE_TIME_LIMIT:
      with(message.getChangeTimeLimit().getApp(),
           [&](App& app) { setTimeLimit(app, message.getChangeTimeLimit().getTimeLimitMs()); });
      break;
    case FromManager::MOVE:
      with(message.getMove().getApp(),
           [&](App& app) { engine_.move(app, str(message.getMove().getQueue())); });
      break;
  }
}

void Scheduler::removeNode(const std::string& name) {
  engine_.removeNode(name);
  std::erase_if(preempted_, [&](const auto& count) {
    return std::ranges::count(engine_.partitions(), count.first.first, &Partition::label) == 0;
  });
}

void Scheduler::ask(App& app, wire::Ask::Reader wanted) {
  engine_.ask(app, wanted);
  if (app.askEntries > limits::kAsksPerApp) {
    engine_.clearAsks(app);
    send(Address::kMain, [&](Draft out) { app.id.write(out.initTooManyAsks()); });
  }
}

// It answers for unchanged containers too, since their nodes may have missed an earlier answer.
void Scheduler::setTimeLimit(App& app, uint64_t timeLimitMs) {
  const auto wanted = static_cast<int64_t>(std::min(timeLimitMs, limits::kTimeLimitMs));
  std::vector<Ask*> waiting;
  engine_.forEachApp([&](const App& other) {
    for (const auto& [key, entry] : other.asks) {
      if (entry->slot) {
        waiting.push_back(entry.get());
      }
    }
  });
  engine_.noteChange();
  engine_.calendar().rebuildZones();
  const Millis lentUntil = engine_.now() + maxDelayOf(engine_.policy().settings());
  for (const Allocation* allocation :
       changeTimeLimit(app, wanted, engine_.epoch(), lentUntil, waiting)) {
    engine_.calendar().onContainerChanged(*allocation->node);
    send(Address::kMain, [&](Draft out) {
      allocation->id.write(out.initSetTimeLimit().initContainer());
      out.getSetTimeLimit().setTimeLimitMs(allocation->request->timeLimitMs);
    });
  }
}

void Scheduler::makeRoom(wire::MakeRoom::Reader request) {
  const ContainerId id = ContainerId::from(request.getContainer());
  const Resources wanted = Resources::from(request.getWanted());
  Resources size = Resources::from(request.getSize());
  if (request.getTicket() == 0) {
    size.milliCores = std::max(size.milliCores, wanted.milliCores);
    size.memoryMib = std::max(size.memoryMib, wanted.memoryMib);
  }
  engine_.setSize(id, size);
  if (request.getTicket() != 0) {
    engine_.grow(id, wanted, request.getTicket());
  }
}

void Scheduler::restorePastUse(capnp::List<wire::PastUse>::Reader stored) {
  for (const auto row : stored) {
    engine_.pastUse().restore(
        {str(row.getLabel()), str(row.getQueue()), str(row.getUser())}, row.getAverageMib(),
        static_cast<Millis>(lastReading_ - std::min(lastReading_, row.getAt())));
  }
}

void Scheduler::reportPastUse() {
  const auto changes = engine_.pastUse().takeChanges();
  if (changes.empty()) {
    return;
  }
  send(Address::kMain, [&](Draft out) {
    auto list = out.initPastUse(changes.size());
    for (unsigned index = 0; const auto& [key, averageMib] : changes) {
      auto row = list[index++];
      row.setLabel(key.label);
      row.setQueue(key.queue);
      row.setUser(key.user);
      row.setAverageMib(averageMib);
      row.setAt(lastReading_);
    }
  });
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
    } else if (question.isGetAppShares()) {
      const auto shares = reportAppShares(engine_, question.getGetAppShares());
      copyInto(out.initAppShares(shares.size()), shares);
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
    request.write(container);
    container.setPriority(static_cast<int32_t>(request.key.priority));
    container.setRequestId(request.key.requestId);
    container.setUser(allocation.owner->app->user);
    container.setHoldsMaster(request.forMaster);
    container.setBorrowed(allocation.borrowed);
    container.setGpuMask(allocation.gpuMask);
    container.setGangSize(placement.gangSize);
    container.setGangRank(placement.gangRank);
  });
}

void Scheduler::onGrown(const Allocation& container, uint64_t ticket) {
  send(Address::kMain, [&](Draft out) {
    container.id.write(out.initRoomMade().initContainer());
    out.getRoomMade().setTicket(ticket);
  });
}

void Scheduler::onWarned(const Allocation& victim, Millis grace, const AppId& claimant) {
  ++preempted_[{victim.node->partition->label, leafOf(victim).queue->path}];
  send(Address::kMain, [&](Draft out) {
    victim.id.write(out.initPreemptionWarning().initContainer());
    out.getPreemptionWarning().setGraceMs(grace);
    claimant.write(out.getPreemptionWarning().initClaimant());
  });
}

void Scheduler::onSpared(const Allocation& container) {
  send(Address::kMain, [&](Draft out) { container.id.write(out.initSpared()); });
}

void Scheduler::onDisplaced(const Allocation& container, const Entry& entry) {
  send(Address::kMain, [&](Draft out) {
    auto stop = out.initStop();
    container.id.write(stop.initContainer());
    stop.setReason(isDrain(*entry.record) ? wire::ExitReason::DRAINED
                                          : wire::ExitReason::PREEMPTED);
    stop.setCalendarEntry(entry.record->getNumber());
    stop.setDiagnostics(container.node->name + " was needed for " + describeEntry(*entry.record));
  });
}

void Scheduler::onPreempted(const Allocation& victim) {
  send(Address::kMain, [&](Draft out) { victim.id.write(out.initPreempt()); });
}

}  // namespace heddle::scheduler
