#include "actors/manager/lifecycle/nodes/node_lifecycle.hpp"

#include <algorithm>
#include <utility>

#include "actors/model/node_faults.hpp"
#include "actors/model/text.hpp"

namespace heddle::manager {

void NodeLifecycle::resume() {
  for (const auto& [name, node] : table_.all()) {
    table_.announce(node);
  }
}

void NodeLifecycle::registerNode(Address agent, wire::RegisterNode::Reader request) {
  if (const Node* known = table_.find(view(request.getSpec().getName()))) {
    if (known->state == NodeState::SUSPECT) {
      silence_.onReturn();
    }
    suspect(*known, "it connected again");
  }
  const Node& node = table_.setSpec(request.getSpec());
  LiveNode& live = NodeTable::live(node);
  live.agent = agent;
  live.keeperVersion = request.getKeeperVersion();
  live.healthProblem = clipped(view(request.getHealthProblem()));
  live.heardAt = table_.ticks();
  live.heartbeatInterval = 1;
  // The scheduler hears of the node, then of its containers, and only then that it is running.
  // Otherwise it would offer space that is in use.
  table_.announce(node);
  table_.apply(node, NodeEvent::kRegistered);
  outbox_.send(agent, [](Draft out) { out.setNodeRegistered(); });
  const auto judged = Owned<wire::RegisterNode>::build([&](wire::RegisterNode::Builder out) {
    out.setContainers(request.getContainers());
    for (auto report : out.getContainers()) {
      if (wasCutShortByNode(report.asReader().getExit())) {
        faults_.judge(node, report.asReader()).write(report.getExit());
      }
    }
  });
  containers_.reconcile(node, judged->getContainers());
  table_.announce(node);
  outbox_.log(Level::kInfo, "{} registered with {} and {}", node.name(),
              Resources::from(node.spec->getCapacity()).text(),
              counted(node.containers.ids.size(), "container"));
}

void NodeLifecycle::onHeartbeat(const Node& node, int64_t interval) {
  NodeTable::live(node).heartbeatInterval = interval;
  table_.review(node, silence_.suspectAt(node));
}

void NodeLifecycle::onContainerEnded(const Node& node, wire::ContainerReport::Reader report) {
  if (report.getExit().getReason() == wire::ExitReason::NODE_FAILED ||
      wasCutShortByNode(report.getExit())) {
    const Exit exit = faults_.judge(node, report);
    announceIfChanged(node);  // First, so that a quarantined node's freed room is not offered.
    containers_.reportEnded(node,
                            *Report(report).with([&](auto out) { exit.write(out.getExit()); }));
  } else {
    NodeTable::live(node).failedLaunches = 0;
    containers_.reportEnded(node, report);
  }
  announceIfChanged(node);
}

void NodeLifecycle::setHealthProblem(const Node& node, std::string_view problem) {
  NodeTable::live(node).healthProblem = clipped(problem);
  announceIfChanged(node);
}

void NodeLifecycle::setAbilities(const Node& node, const Abilities& abilities) {
  const Features before = node.features;
  table_.setAbilities(node, abilities);
  if (node.features != before) {
    table_.announce(node);
  }
  if (const auto lost = whyUnable(node.name(), abilities, before)) {
    outbox_.log(Level::kWarning, "{}", *lost);
  }
}

void NodeLifecycle::suspect(const Node& node, std::string_view why) {
  if (table_.apply(node, NodeEvent::kWentQuiet, why)) {
    outbox_.hangUp(std::exchange(NodeTable::live(node).agent, Address::kNobody));
    table_.announce(node);
    outbox_.log(Level::kWarning, "{} is suspect: {}", node.name(), why);
  }
}

void NodeLifecycle::retire(std::string_view name, std::string_view cause) {
  if (const Node* node = table_.find(name)) {
    suspect(*node, "it is being stopped");
    giveUp(*node, NodeEvent::kRetired, fmt::format("{} went out of service, as {}", name, cause),
           cause);
  }
}

void NodeLifecycle::giveUp(const Node& node, NodeEvent event, const std::string& why,
                           std::string_view cause) {
  if (table_.apply(node, event, cause)) {
    outbox_.log(Level::kWarning, "{}; giving up {}", why,
                counted(node.containers.ids.size(), "container"));
    containers_.abandon(node, why);
    table_.announce(node);
  }
}

bool NodeLifecycle::drain(const Node& node, uint64_t deadlineMs, const std::string& reason) {
  const bool keptEarlier = table_.startDrain(node, deadlineMs, reason);
  announceIfChanged(node);
  return keptEarlier;
}

void NodeLifecycle::reopen(const Node& node) {
  table_.endDrain(node);
  table_.setQuarantine(node, 0);
  NodeTable::live(node).failedLaunches = 0;
  table_.announce(node);
}

void NodeLifecycle::tick() {
  faults_.tick();
  const int64_t former = std::exchange(timeout_, silence_.timeout());
  if (timeout_ < former) {  // By a reload.
    for (const auto& [name, node] : table_.all()) {
      table_.reviewSoon(node);
    }
  }
  const std::vector<const Node*> due = table_.tick();
  silence_.tick(table_.ticks());
  for (const Node* node : due) {
    review(*node);
  }
}

void NodeLifecycle::review(const Node& node) {
  // A reload may have shortened quarantines, or turned them off.
  const auto quarantine = cluster_.config().getQuarantine();
  const int64_t longest = quarantine.getMaxShare() > 0 ? quarantine.getSeconds() : 0;
  table_.setQuarantine(node, std::max<int64_t>(0, std::min(node.quarantineTicks, longest) - 1));
  enforceDrainDeadline(node);
  announceIfChanged(node);
  judgeSilence(node);
  if (node.drain || node.plannedDrain) {
    table_.reviewSoon(node);
  } else if (!node.gone()) {
    table_.review(
        node, node.state == NodeState::RUNNING ? silence_.suspectAt(node) : silence_.lostAt(node));
  }
}

void NodeLifecycle::judgeSilence(const Node& node) {
  if (table_.ticks() >= silence_.suspectAt(node)) {
    suspect(node, "it has gone silent");
  }
  if (node.state == NodeState::SUSPECT && table_.ticks() >= silence_.lostAt(node)) {
    giveUp(node, NodeEvent::kExpired, fmt::format("{} was silent for {} s", node.name(), timeout_));
  }
}

void NodeLifecycle::enforceDrainDeadline(const Node& node) {
  // After a long stop there are too many ticks left, so a confirmed clock can also end the wait.
  if (const uint64_t deadline = node.drain->getDeadline();
      deadline != 0 && (--NodeTable::live(node).ticksToDeadline < 0 ||
                        deadline + TrustedClock::kDriftMs < cluster_.clock().bounds().certain)) {
    const std::string why = fmt::format("{} was taken out of service", node.name());
    for (const ContainerId& id : copyOf(node.containers.ids)) {
      containers_.stop(id, wire::ExitReason::DRAINED, why);
    }
  }
}

void NodeLifecycle::announceIfChanged(const Node& node) {
  if (node.standing() != node.announced) {
    table_.announce(node);
    const std::string note = node.note();
    outbox_.log(node.announced == NodeState::RUNNING ? Level::kInfo : Level::kWarning,
                "{} is {}{}{}", node.name(), nameOf(node.announced), note.empty() ? "" : ": ",
                note);
  }
}

}  // namespace heddle::manager
