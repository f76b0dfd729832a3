#include "actors/manager/lifecycle/container_lifecycle.hpp"

#include <set>

#include "actors/codec/signing.hpp"
#include "actors/manager/lifecycle/image_choice.hpp"
#include "actors/policy/setting_names.hpp"
#include "actors/policy/time_bounds.hpp"

namespace heddle::manager {
namespace {

using wire::ExitReason;

// Whether a container that a node reports should go on running.
bool isWanted(const App* app, wire::Container::Reader container) {
  const ContainerId id = ContainerId::of(container);
  if (app == nullptr) {
    return false;
  }
  if (container.getHoldsMaster()) {
    return app->attempt().runsIn(id) && app->attempt().state != AttemptState::ENDED;
  }
  return app->wantsWork() &&
         (id.attempt == app->attempt().number || app->spec->getKeepContainers());
}

// Null unless the container broke a limit for which its owner has another name.
Report inOwnersTerms(const Cluster& cluster, wire::ContainerReport::Reader ended) {
  const ExitReason reason = ended.getExit().getReason();
  if (reason != ExitReason::TIMED_OUT && reason != ExitReason::OUT_OF_MEMORY &&
      reason != ExitReason::OUT_OF_DISK) {
    return {};
  }
  const App* app = cluster.apps().find(ContainerId::of(ended).app);
  if (app == nullptr || !app->settingNames) {
    return {};
  }
  const std::string text =
      inOwnTerms(view(ended.getExit().getDiagnostics()), *app->settingNames,
                 ended.getContainer().getHoldsMaster() ? Concerns::kMaster : Concerns::kWorker);
  return Report(ended).with([&](auto out) { out.getExit().setDiagnostics(text); });
}

}  // namespace

Message ContainerLifecycle::grant(const Node& node, wire::Container::Reader container) {
  table_.add(ContainerState::kGranted, startedReport(container, 0));
  grantsByTick_.back().push_back(ContainerId::of(container));
  return Message::build([&](Draft out) {
    signGrant(node.key, container, out.initGranted());
    out.getGranted().setHost(node.spec->getHost());
  });
}

void ContainerLifecycle::stop(const ContainerId& id, ExitReason reason,
                              const std::string& diagnostics) {
  const App* app = honoursOwnGrace(reason) ? cluster_.apps().find(id.app) : nullptr;
  const uint64_t own = app == nullptr ? 0 : app->spec->getCommand().getGraceMs();
  stopWithin(id, reason, diagnostics,
             own > 0 ? own : uint64_t{cluster_.config().getTimeouts().getStopSeconds()} * 1000);
}

void ContainerLifecycle::preempt(const ContainerId& id, uint64_t graceMs) {
  stopWithin(id, ExitReason::PREEMPTED,
             "its queue or user had borrowed the space, and another needs it back", graceMs);
}

void ContainerLifecycle::stopWithin(const ContainerId& id, ExitReason reason,
                                    const std::string& diagnostics, uint64_t graceMs) {
  const ContainerRow* row = table_.find(id);
  if (row == nullptr || (row->stop && row->stop.unpacked()->getStop().getGraceMs() <= graceMs)) {
    return;
  }
  if (row->state == ContainerState::kGranted) {
    giveUp(id, reason, diagnostics);
    return;
  }
  const Message order = Message::build([&](Draft out) {
    auto stop = out.initStop();
    id.write(stop.initContainer());
    stop.setReason(reason);
    stop.setDiagnostics(diagnostics);
    stop.setGraceMs(graceMs);
  });
  ContainerTable::setStop(*row, order);
  if (reason == ExitReason::PREEMPTED) {
    cluster_.preemptions().onStopping(id);
  }
  if (row->state == ContainerState::kLaunched) {
    const Report report = row->report.unpacked();
    outbox_.send(cluster_.nodes().find(view(report->getContainer().getNode()))->agent, order);
  }
}

void ContainerLifecycle::revokeGrants(const App& app, const std::string& why) {
  for (const ContainerId& id : copyOf(app.containers->ids)) {
    if (isGranted(id)) {
      giveUp(id, ExitReason::REVOKED, why);
    }
  }
}

bool ContainerLifecycle::isGranted(const ContainerId& id) const {
  const ContainerRow* row = table_.find(id);
  return row != nullptr && row->state == ContainerState::kGranted;
}

void ContainerLifecycle::claim(wire::Container::Reader container) {
  if (table_.find(ContainerId::of(container)) == nullptr) {
    claimUnknown(container);
  }
}

const ContainerRow& ContainerLifecycle::claimUnknown(wire::Container::Reader container) {
  const ContainerId id = ContainerId::of(container);
  claims_[id] = {++lastClaim_};
  table_.readEnd(id, [this, id, number = lastClaim_](auto page) { settleClaim(id, number, page); });
  return table_.add(ContainerState::kClaimed, startedReport(container, 0));
}

void ContainerLifecycle::settleClaim(const ContainerId& id, uint64_t number,
                                     wire::Page::Reader storedEnd) {
  const auto found = claims_.find(id);
  if (found == claims_.end() || found->second.number != number) {
    return;
  }
  const auto stored = storedEnd.getEntries();
  if (const Report reported = claims_.extract(found).mapped().end) {
    const bool isNews = stored.size() == 0;
    end(isNews ? *reported : stored[0].getRecord().getContainer(), isNews);
    if (const Node* node = cluster_.nodes().find(view(reported->getContainer().getNode()))) {
      acknowledgements_.add(node->agent, id);
    }
  } else if (storedEnd.hasError()) {
    // Guessing could run a finished task again.
    giveUp(id, ExitReason::KILLED, "how it ended is unknown: " + str(storedEnd.getError()));
  } else if (stored.size() > 0) {
    end(stored[0].getRecord().getContainer(), false);
  } else {
    const ContainerRow& row = *table_.find(id);
    ContainerTable::awaitNode(row);
    const std::string name = str(row.report.unpacked()->getContainer().getNode());
    const Node* node = cluster_.nodes().find(name);
    if (node == nullptr || node->state != NodeState::SUSPECT ||
        !node->containers.ids.contains(id)) {
      giveUp(id, ExitReason::LOST, fmt::format("{} no longer has it", name));
    }
  }
}

void ContainerLifecycle::reconcile(const Node& node,
                                   capnp::List<wire::ContainerReport>::Reader reports) {
  std::set<ContainerId> reported;
  for (const auto report : reports) {
    reported.insert(ContainerId::of(report));
    if (report.hasExit()) {
      reportEnded(node, report);
    } else {
      adopt(node, report);
      reportChanged(node, report);
    }
  }
  for (const ContainerId& id : copyOf(node.containers.ids)) {
    const ContainerRow* row = reported.contains(id) ? nullptr : table_.find(id);
    if (row != nullptr &&
        (row->state == ContainerState::kLaunched || row->state == ContainerState::kAwaited)) {
      giveUp(id, ExitReason::LOST, fmt::format("{} no longer has it", node.name()));
    }
  }
}

void ContainerLifecycle::adopt(const Node& node, wire::ContainerReport::Reader report) {
  const auto container = report.getContainer();
  const ContainerId id = ContainerId::of(container);
  if (table_.find(id) != nullptr && !node.containers.ids.contains(id)) {
    return;  // A node speaks only for its own containers.
  }
  if (const auto claim = claims_.find(id); claim != claims_.end() && claim->second.end) {
    return;  // The node has already reported its end.
  }
  claims_.erase(id);
  const App* app = cluster_.apps().find(id.app);
  if (table_.adopt(report)) {
    outbox_.send(Address::kScheduler, [&](Draft out) { out.setAdopt(report); });
    if (app != nullptr && !container.getHoldsMaster()) {
      outbox_.send(app->master.listener(), [&](Draft out) { out.setInherited(container); });
      resizes_.announce(id);
    }
  }
  resizes_.onRegistered(node, report);
  if (const ContainerRow& row = *table_.find(id); row.stop) {
    outbox_.send(node.agent, row.stop.unpacked());
  } else if (!isWanted(app, container)) {
    stop(id, ExitReason::KILLED, "its application or attempt is over");
  }
}

void ContainerLifecycle::reportEnded(const Node& node, wire::ContainerReport::Reader report) {
  Report explained;
  if (report.getExit().getReason() == ExitReason::TIMED_OUT) {
    explained = explainTimeOut(cluster_, report);
    report = *explained;
  }
  const Report reworded = inOwnersTerms(cluster_, report);
  report = reworded ? *reworded : report;
  const ContainerId id = ContainerId::of(report);
  const ContainerRow* row = table_.find(id);
  if (row == nullptr && cluster_.apps().find(id.app) != nullptr) {
    // Only the store knows whether the end of an unknown container has been counted before.
    row = &claimUnknown(report.getContainer());
  }
  if (row != nullptr && node.containers.ids.contains(id)) {
    if (row->state == ContainerState::kClaimed) {
      claims_.at(id).end = Report(report);
      return;
    }
    end(report, true);
  }
  acknowledgements_.add(node.agent, id);
}

void ContainerLifecycle::reportChanged(const Node& node, wire::ContainerReport::Reader report) {
  const ContainerId id = ContainerId::of(report);
  if (report.hasExit() || !node.containers.ids.contains(id)) {
    return;
  }
  table_.setAwaitsReader(id, report.getAwaitsReader());
  table_.setProgress(id, view(report.getProgress()));
  table_.setTimeLimit(id, report.getContainer().getTimeLimitMs());
  table_.takePorts(report);
  if (const App* app = cluster_.apps().find(id.app)) {
    timeLimits_.check(*app, report.getContainer());
  }
  if (table_.find(id)->state == ContainerState::kLaunched) {
    resizes_.onReported(report);
    if (const Report moved = table_.takeGpus(node, report.getContainer())) {
      outbox_.send(Address::kScheduler, [&](Draft out) { out.setAdopt(*moved); });
    }
  }
  if (report.hasStuck()) {
    outbox_.log(Level::kWarning, "{}", table_.markStuck(node, report));
  }
  if (report.hasImage()) {
    answerAboutImage(node, report);
  }
}

void ContainerLifecycle::answerAboutImage(const Node& node, wire::ContainerReport::Reader report) {
  const ContainerId id = ContainerId::of(report);
  const App* app = cluster_.apps().find(id.app);
  // One that is being stopped will not run, so it must not decide for the others.
  if (app == nullptr || app->finished() || table_.find(id)->stop) {
    return;
  }
  if (const std::string why = chooseImage(cluster_, *app, node, report); !why.empty()) {
    stop(id, ExitReason::LAUNCH_FAILED, why);
  }
}

void ContainerLifecycle::abandon(const Node& node, const std::string& why) {
  for (const ContainerId& id : copyOf(node.containers.ids)) {
    // A claimed one may have ended well before this; settleClaim decides.
    if (const ContainerRow* row = table_.find(id);
        row != nullptr && row->state != ContainerState::kClaimed) {
      giveUp(id, row->state == ContainerState::kGranted ? ExitReason::REVOKED : ExitReason::LOST,
             why);
    }
  }
}

void ContainerLifecycle::giveUp(const ContainerId& id, ExitReason reason,
                                const std::string& diagnostics) {
  const ContainerRow& row = *table_.find(id);
  end(*endedReport(row.report.unpacked(), Exit::imposed(reason, diagnostics),
                   cluster_.clock().bounds().earliest),
      row.state != ContainerState::kGranted);
}

void ContainerLifecycle::end(wire::ContainerReport::Reader report, bool record) {
  const ContainerId id = ContainerId::of(report);
  if (const Address worker = table_.remove(id); worker != Address::kNobody) {
    outbox_.dismiss(worker, "its container has ended");
  }
  outbox_.free(id);
  resizes_.onEnded(id);
  const App* app = cluster_.apps().find(id.app);
  cluster_.preemptions().onEnded(report, record && app != nullptr);
  if (app == nullptr) {
    return;
  }
  if (record) {
    table_.recordEnd(*app, report);
  }
  tellOfEnd(app->master.listener(), report);
  onEnd_(*app, report);
}

// Held in a batch like other messages, it would hold up every later grant too.
void ContainerLifecycle::tellOfEnd(Address master, wire::ContainerReport::Reader report) {
  if (master == Address::kNobody) {
    return;
  }
  const Message news = Message::build([&](Draft out) { out.setContainerEnded(report); });
  if (master >= Address::kFirstChild) {
    outbox_.send(master, news);
  } else {
    table_.whenEndsAreStored([this, master, news] { outbox_.send(master, news); });
  }
}

void ContainerLifecycle::tick() {
  if (grantsByTick_.size() >= 3) {
    auto& earlier = grantsByTick_[grantsByTick_.size() - 3];  // Nearly all are launched by now.
    std::erase_if(earlier, [this](const ContainerId& id) { return !isGranted(id); });
    earlier.shrink_to_fit();
  }
  grantsByTick_.emplace_back();
  const int64_t limit = cluster_.config().getTimeouts().getGrantSeconds();
  while (std::ssize(grantsByTick_) > limit + 1) {  // Several, after a reload has lowered the limit.
    const auto expired = std::move(grantsByTick_.front());
    grantsByTick_.pop_front();
    for (const ContainerId& id : expired) {
      if (isGranted(id)) {
        giveUp(id, ExitReason::REVOKED, fmt::format("it was not launched within {} s", limit));
      }
    }
  }
}

}  // namespace heddle::manager
