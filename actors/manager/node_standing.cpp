// The part of NodeDesk that keeps work off nodes that are alive: drains and quarantines.
#include <algorithm>

#include "actors/manager/node_desk.hpp"
#include "actors/model/text.hpp"

namespace heddle::manager {

void NodeDesk::drain(Node& node, uint64_t deadlineMs, const std::string& reason) {
  const uint64_t now = cluster_.time().latest;
  const uint64_t earlier = node.drain->getDeadline();
  const uint64_t asked = deadlineMs == 0 ? 0 : now + std::min(deadlineMs, limits::kTimeLimitMs);
  // The earlier deadline stands. Ticks say which that is, since the clock may have jumped.
  const int64_t ticksLeft = node.ticksToDeadline;
  const bool keeps =
      earlier != 0 && (asked == 0 || std::cmp_greater_equal(deadlineMs / 1000, ticksLeft));
  node.setDrain(Owned<wire::Drain>::build([&](auto out) {
                  out.setDeadline(keeps ? earlier : asked);
                  out.setReason(clipped(reason));
                }),
                now);
  if (keeps) {
    node.ticksToDeadline = ticksLeft;
  }
  save(node);
  review(node);
}

void NodeDesk::reopen(Node& node) {
  node.drain = {};
  node.quarantineTicks = 0;
  node.failedLaunches = 0;
  save(node);
  announce(node);
}

void NodeDesk::onEnded(Node& node, wire::ContainerReport::Reader report) {
  Report ended(report);
  if (report.getExit().getReason() != wire::ExitReason::NODE_FAILED) {
    node.failedLaunches = 0;
  } else if (node.quarantineTicks == 0 && !mayQuarantine(node)) {
    // Nothing would keep the task off this node, so trying again for free might never end.
    ended = ended.with([](auto out) {
      Exit::imposed(wire::ExitReason::LAUNCH_FAILED, Exit::from(out.getExit()).diagnostics)
          .write(out.getExit());
    });
  } else if (const auto rules = cluster_.config->getQuarantine();
             node.quarantineTicks == 0 && ++node.failedLaunches >= rules.getFailures()) {
    node.quarantineTicks = rules.getSeconds();
    node.lastFailure = str(report.getExit().getDiagnostics());
  }
  review(node);  // First, so that the room which this frees is not offered.
  containers_.reportEnded(node, *ended);
  review(node);
}

// Among nodes with its label, since no others can take its work.
bool NodeDesk::mayQuarantine(const Node& node) const {
  int64_t alive = 0;
  int64_t quarantined = 0;
  bool anotherWorks = false;
  for (const auto& [name, other] : cluster_.nodes) {
    if (!other.gone() && other.spec->getLabel() == node.spec->getLabel()) {
      ++alive;
      quarantined += other.quarantineTicks > 0 ? 1 : 0;
      anotherWorks |= &other != &node && other.standing() == NodeState::RUNNING;
    }
  }
  const double share = cluster_.config->getQuarantine().getMaxShare();
  const auto most = static_cast<int64_t>(share * static_cast<double>(alive));
  return share > 0 && anotherWorks && quarantined < std::max<int64_t>(most, 1);
}

void NodeDesk::tickStanding(Node& node) {
  node.quarantineTicks = std::max<int64_t>(0, node.quarantineTicks - 1);
  // After a long stop the ticks count too much, until the clock has been confirmed.
  if (const uint64_t deadline = node.drain->getDeadline();
      deadline != 0 &&
      (--node.ticksToDeadline < 0 || deadline + TrustedClock::kDriftMs < cluster_.time().certain)) {
    const std::string why = fmt::format("{} was taken out of service", view(node.spec->getName()));
    for (const ContainerId& id : std::vector(node.containers.begin(), node.containers.end())) {
      containers_.stop(id, wire::ExitReason::DRAINED, why);
    }
  }
  review(node);
}

void NodeDesk::review(Node& node) {
  if (node.standing() != node.announced) {
    announce(node);
    const std::string note = node.note();
    cluster_.log(node.announced == NodeState::RUNNING ? Level::kInfo : Level::kWarning,
                 "{} is {}{}{}", view(node.spec->getName()), nameOf(node.announced),
                 note.empty() ? "" : ": ", note);
  }
}

}  // namespace heddle::manager
