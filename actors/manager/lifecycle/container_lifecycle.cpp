#include "actors/manager/lifecycle/container_lifecycle.hpp"

#include "actors/codec/signing.hpp"
#include "actors/model/error.hpp"
#include "actors/model/store_keys.hpp"
#include "actors/model/text.hpp"

namespace heddle::manager {
namespace {

using wire::ExitReason;

// Past this rate, a node hears that an end is stored with its next launch, or at the next tick,
// which saves a third of its traffic.
constexpr size_t kPromptEndsPerTick = 2000;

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

std::vector<ContainerId> copyOf(const absl::btree_set<ContainerId>& ids) {
  return {ids.begin(), ids.end()};
}

}  // namespace

Containers::Row* Containers::find(const ContainerId& id) {
  const auto found = rows_.find(id);
  return found == rows_.end() ? nullptr : &found->second;
}

Containers::Row& Containers::add(ContainerState state, const Report& report) {
  const auto container = report->getContainer();
  const ContainerId id = ContainerId::of(container);
  if (Node* node = cluster_.findNode(view(container.getNode()))) {
    node->containers.insert(id);
    node->used += Resources::from(container.getSize());
  }
  if (App* app = cluster_.findApp(id.app)) {
    app->containers.insert(id);
    app->footprint.add(*report, 1);
    cluster_.touch(*app);
  }
  return rows_.emplace(id, Row{state, Packed(report)}).first->second;
}

Containers::Row Containers::remove(const ContainerId& id) {
  Row row = std::move(rows_.extract(id).mapped());
  const Report report = row.report.unpacked();
  const auto container = report->getContainer();
  Node* node = cluster_.findNode(view(container.getNode()));
  if (node != nullptr && node->containers.erase(id) > 0) {
    node->used -= Resources::from(container.getSize());
    node->stuck.erase(id);
  }
  if (App* app = cluster_.findApp(id.app)) {
    app->containers.erase(id);
    app->footprint.add(*report, -1);
    app->stuck.erase(id);
    app->awaitingReader.erase(id);
    cluster_.touch(*app);
  }
  return row;
}

Owned<wire::Grant> Containers::grant(wire::Container::Reader container) {
  add(ContainerState::kGranted, startedReport(container, 0));
  ++unlaunched_;
  grantsByTick_.back().push_back(ContainerId::of(container));
  const auto key = deriveNodeKey(cluster_.settings.signingKey, view(container.getNode()));
  return Owned<wire::Grant>::build([&](auto out) {
    signGrant(key, container, out);
    out.setHost(cluster_.findNode(view(container.getNode()))->spec->getHost());
  });
}

void Containers::stop(const ContainerId& id, ExitReason reason, const std::string& diagnostics) {
  stopWithin(id, reason, diagnostics, uint64_t{cluster_.timeouts().getStopSeconds()} * 1000);
}

void Containers::stopWithin(const ContainerId& id, ExitReason reason,
                            const std::string& diagnostics, uint64_t graceMs) {
  Row* row = find(id);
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
  row->stop = Packed(order);
  if (row->state == ContainerState::kLaunched) {
    const Report report = row->report.unpacked();
    cluster_.exchange.send(cluster_.findNode(view(report->getContainer().getNode()))->agent, order);
  }
}

void Containers::claim(wire::Container::Reader container) {
  const ContainerId id = ContainerId::of(container);
  if (find(id) == nullptr) {
    add(ContainerState::kClaimed, startedReport(container, 0));
    const std::string key = keys::container(id);
    claims_[id] = {++lastClaim_};
    cluster_.journal.read(key, keys::after(key), [this, id, claim = lastClaim_](auto page) {
      settleClaim(id, claim, page);
    });
  }
}

void Containers::settleClaim(const ContainerId& id, uint64_t claim, wire::Page::Reader history) {
  const auto found = claims_.find(id);
  if (found == claims_.end() || found->second.number != claim) {
    return;
  }
  Row* row = find(id);
  if (const Report reported = claims_.extract(found).mapped().end) {
    const auto stored = history.getEntries();
    const bool isNews = stored.size() == 0;
    end(isNews ? reported : Report(stored[0].getRecord().getContainer()), isNews);
    acknowledgeEnd(cluster_.findNode(view(reported->getContainer().getNode()))->agent, id);
  } else if (history.hasError()) {
    // Guessing could run a finished task again.
    giveUp(id, ExitReason::KILLED, "how it ended is unknown: " + str(history.getError()));
  } else if (history.getEntries().size() > 0) {
    end(Report(history.getEntries()[0].getRecord().getContainer()), false);
  } else {
    advance(kContainerTransitions, row->state, ContainerEvent::kNotInHistory);
    const std::string name = str(row->report.unpacked()->getContainer().getNode());
    const Node* node = cluster_.findNode(name);
    if (node == nullptr || node->state != NodeState::SUSPECT) {
      giveUp(id, ExitReason::LOST, fmt::format("{} no longer has it", name));
    }
  }
}

void Containers::revokeGrants(const App& app, const std::string& why) {
  for (const ContainerId& id : copyOf(app.containers)) {
    if (const Row* row = find(id); row != nullptr && row->state == ContainerState::kGranted) {
      giveUp(id, ExitReason::REVOKED, why);
    }
  }
}

void Containers::reconcile(Node& node, capnp::List<wire::ContainerReport>::Reader reports) {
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
  for (const ContainerId& id : copyOf(node.containers)) {
    const Row* row = reported.contains(id) ? nullptr : find(id);
    if (row != nullptr &&
        (row->state == ContainerState::kLaunched || row->state == ContainerState::kAwaited)) {
      giveUp(id, ExitReason::LOST, fmt::format("{} no longer has it", view(node.spec->getName())));
    }
  }
}

void Containers::adopt(const Node& node, wire::ContainerReport::Reader report) {
  const auto container = report.getContainer();
  const ContainerId id = ContainerId::of(container);
  Row* row = find(id);
  if (row != nullptr && !node.containers.contains(id)) {
    return;  // A node speaks only for its own.
  }
  if (const auto claim = claims_.find(id); claim != claims_.end() && claim->second.end) {
    return;  // Nothing follows an end.
  }
  claims_.erase(id);
  App* app = cluster_.findApp(id.app);
  if (row == nullptr || advance(kContainerTransitions, row->state, ContainerEvent::kReported)) {
    Row known = row == nullptr ? Row{} : remove(id);
    row = &add(ContainerState::kLaunched, Report(report));
    row->stop = std::move(known.stop);
    row->worker = known.worker;
    cluster_.exchange.send(Address::kScheduler, [&](Draft out) { out.setAdopt(report); });
    if (app != nullptr && !container.getHoldsMaster()) {
      cluster_.exchange.send(app->listener(), [&](Draft out) { out.setInherited(container); });
    }
  }
  if (row->stop) {
    cluster_.exchange.send(node.agent, row->stop.unpacked());
  } else if (!isWanted(app, container)) {
    stop(id, ExitReason::KILLED, "its application or attempt is over");
  }
}

void Containers::reportEnded(const Node& node, wire::ContainerReport::Reader report) {
  const ContainerId id = ContainerId::of(report);
  if (cluster_.findApp(id.app) != nullptr) {
    // Only the store knows whether the end of an unknown container has been counted before.
    claim(report.getContainer());
  }
  if (node.containers.contains(id)) {
    if (const auto claim = claims_.find(id); claim != claims_.end()) {
      claim->second.end = Report(report);
      return;
    }
    end(Report(report), true);
  }
  acknowledgeEnd(node.agent, id);
}

void Containers::acknowledgeEnd(Address agent, const ContainerId& id) {
  unacknowledged_[agent].push_back(id);
  if (std::max(++endsThisTick_, endsLastTick_) <= kPromptEndsPerTick) {
    acknowledgeEnds(agent);
  }
}

void Containers::acknowledgeEnds(Address agent) {
  if (const auto entry = unacknowledged_.extract(agent)) {
    for (const ContainerId& id : entry.mapped()) {
      cluster_.exchange.send(agent, [&](Draft out) { id.write(out.initForget()); });
    }
  }
}

void Containers::reportChanged(Node& node, wire::ContainerReport::Reader report) {
  const ContainerId id = ContainerId::of(report);
  if (report.hasExit() || !node.containers.contains(id)) {
    return;
  }
  if (App* app = cluster_.findApp(id.app);
      app != nullptr && (report.getAwaitsReader() ? app->awaitingReader.insert(id).second
                                                  : app->awaitingReader.erase(id) > 0)) {
    cluster_.touch(*app);
  }
  if (report.hasStuck()) {
    markStuck(node, report);
  }
}

void Containers::markStuck(Node& node, wire::ContainerReport::Reader report) {
  const ContainerId id = ContainerId::of(report);
  Row& row = rows_.at(id);
  row.report =
      Packed(row.report.unpacked().with([&](auto out) { out.setStuck(report.getStuck()); }));
  const std::string warning =
      clipped(fmt::format("{} keeps its resources on {}: {}", id.text(), view(node.spec->getName()),
                          view(report.getStuck())));
  node.stuck[id] = warning;
  if (App* app = cluster_.findApp(id.app)) {
    app->stuck[id] = warning;
    cluster_.touch(*app);
  }
  cluster_.log(Level::kWarning, "{}", warning);
}

void Containers::abandon(const Node& node, const std::string& why) {
  for (const ContainerId& id : copyOf(node.containers)) {
    // A claimed one may have ended well before this; settleClaim decides.
    if (const Row* row = find(id); row != nullptr && row->state != ContainerState::kClaimed) {
      giveUp(id, row->state == ContainerState::kGranted ? ExitReason::REVOKED : ExitReason::LOST,
             why);
    }
  }
}

void Containers::giveUp(const ContainerId& id, ExitReason reason, const std::string& diagnostics) {
  const Row& row = rows_.at(id);
  end(endedReport(row.report.unpacked(), Exit::imposed(reason, diagnostics),
                  cluster_.time().earliest),
      row.state != ContainerState::kGranted);
}

void Containers::end(const Report& report, bool record) {
  const ContainerId id = ContainerId::of(*report);
  Row* row = find(id);
  unlaunched_ -= row != nullptr && row->state == ContainerState::kGranted ? 1 : 0;
  if (row != nullptr && advance(kContainerTransitions, row->state, ContainerEvent::kEnded)) {
    cluster_.exchange.send(row->worker,
                           [](Draft out) { out.setDismissed("its container has ended"); });
    cluster_.exchange.hangUp(row->worker);
    cluster_.exchange.send(Address::kScheduler, [&](Draft out) { id.write(out.initFree()); });
    remove(id);
  }
  App* app = cluster_.findApp(id.app);
  if (app == nullptr) {
    return;
  }
  if (record) {
    recordEnd(*app, report);
  }
  cluster_.exchange.send(app->listener(), [&](Draft out) { out.setContainerEnded(*report); });
  onEnd_(*app, report);
}

void Containers::recordEnd(App& app, const Report& report) {
  cluster_.journal.put(keys::container(ContainerId::of(*report)),
                       [&](auto out) { out.setContainer(*report); });
  ++app.containersEnded;
  app.footprint.addEnded(*report);
  cluster_.save(app);

  Totals& totals = cluster_.totals;
  totals.containersEnded.add(report->getExit().getReason());
  if (report->getExit().getReason() == ExitReason::PREEMPTED) {
    ++app.preempted;
    totals.preemptions.push_front(Owned<wire::Preempted>::build([&](auto out) {
      out.setContainer(report->getContainer());
      out.setQueue(app.queue);
      out.setAt(cluster_.context.now());
    }));
    totals.preemptions.resize(std::min(totals.preemptions.size(), Totals::kPreemptionsKept));
  }
}

void Containers::tick() {
  endsLastTick_ = std::exchange(endsThisTick_, 0);
  std::vector<Address> agents;
  for (const auto& [agent, ids] : unacknowledged_) {
    agents.push_back(agent);
  }
  std::ranges::for_each(agents, [this](Address agent) { acknowledgeEnds(agent); });
  expireGrants();
}

void Containers::expireGrants() {
  const auto isSettled = [this](const ContainerId& id) {
    const Row* row = find(id);
    return row == nullptr || row->state != ContainerState::kGranted;
  };
  if (grantsByTick_.size() >= 3) {
    auto& earlier = grantsByTick_[grantsByTick_.size() - 3];  // Nearly all are launched by now.
    std::erase_if(earlier, isSettled);
    earlier.shrink_to_fit();
  }
  grantsByTick_.emplace_back();
  const int64_t limit = cluster_.timeouts().getGrantSeconds();
  while (std::ssize(grantsByTick_) > limit + 1) {  // Several, after a reload has lowered the limit.
    const auto expired = std::move(grantsByTick_.front());
    grantsByTick_.pop_front();
    for (const ContainerId& id : expired) {
      if (!isSettled(id)) {
        giveUp(id, ExitReason::REVOKED, fmt::format("it was not launched within {} s", limit));
      }
    }
  }
}

}  // namespace heddle::manager
