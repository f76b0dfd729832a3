// The part of NodeHandler that keeps work off nodes that are alive: drains and quarantines.
#include <algorithm>

#include "actors/manager/handlers/node_handler.hpp"
#include "actors/model/node_faults.hpp"
#include "actors/model/text.hpp"

namespace heddle::manager {
namespace {

using wire::ExitReason;

std::optional<uint32_t> taskRunIn(const App& app, const ContainerId& id) {
  for (const auto& [index, task] : app.tasks.open) {
    if (ContainerId::of(task.unpacked()->getRun()) == id) {
      return index;
    }
  }
  return std::nullopt;
}

}  // namespace

void NodeHandler::drain(Node& node, uint64_t deadlineMs, const std::string& reason) {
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

void NodeHandler::reopen(Node& node) {
  node.drain = {};
  node.quarantineTicks = 0;
  node.failedLaunches = 0;
  save(node);
  announce(node);
}

void NodeHandler::onEnded(Node& node, wire::ContainerReport::Reader report) {
  Report ended(report);
  if (report.getExit().getReason() == ExitReason::NODE_FAILED ||
      wasCutShortByNode(report.getExit())) {
    ended = ended.with([&](auto out) { judgeFault(node, report).write(out.getExit()); });
  } else {
    node.failedLaunches = 0;
  }
  review(node);  // First, so that the room which this frees is not offered.
  containers_.reportEnded(node, *ended);
  review(node);
}

Owned<wire::RegisterNode> NodeHandler::judgeFaults(Node& node, wire::RegisterNode::Reader request) {
  return Owned<wire::RegisterNode>::build([&](wire::RegisterNode::Builder out) {
    out.setContainers(request.getContainers());
    for (auto report : out.getContainers()) {
      if (wasCutShortByNode(report.asReader().getExit())) {
        judgeFault(node, report.asReader()).write(report.getExit());
      }
    }
  });
}

Exit NodeHandler::judgeFault(Node& node, wire::ContainerReport::Reader report) {
  Exit exit = Exit::from(report.getExit());
  const bool hadBegun = wasCutShortByNode(report.getExit());
  const bool isSick = !node.healthProblem.empty();
  uint32_t faults = hadBegun || isSick ? countFault(report.getContainer()) : 0;
  if (!isSick && node.quarantineTicks == 0) {
    const auto rules = cluster_.config->getQuarantine();
    if (mayQuarantine(node)) {
      // A task that has met such a fault before may be its cause, so then one is not enough.
      node.failedLaunches = faults == 1 ? rules.getFailures() : node.failedLaunches + 1;
      if (node.failedLaunches >= rules.getFailures()) {
        node.quarantineTicks = rules.getSeconds();
        node.lastFailure = exit.diagnostics;
        faults = countFault(report.getContainer());
      }
    } else if (!hadBegun) {
      // Nothing would keep the task off this node, so trying again for free might never end.
      return Exit::imposed(ExitReason::LAUNCH_FAILED, exit.diagnostics);
    }
  }
  if (faults <= kExcusedNodeFaults) {
    return hadBegun ? cutShortByNode(exit.diagnostics) : exit;
  }
  exit.diagnostics += fmt::format("; after {} such ends, it counts as its own failure", faults);
  if (exit.reason == ExitReason::OUTPUT_LOST) {
    return exit;
  }
  return Exit::imposed(hadBegun ? ExitReason::KILLED : ExitReason::LAUNCH_FAILED, exit.diagnostics);
}

// Returns the count, which hearing of one container twice does not raise. Zero if nothing waits for
// this container's end.
uint32_t NodeHandler::countFault(wire::Container::Reader container) {
  std::erase_if(faults_, [this](const auto& entry) {
    const App* app = cluster_.findApp(entry.first.first);
    return app == nullptr || !app->wantsWork() ||
           (app->kind == MasterKind::BATCH && !app->tasks.open.contains(entry.first.second));
  });
  const ContainerId id = ContainerId::of(container);
  const App* app = cluster_.findApp(id.app);
  if (app == nullptr) {
    return 0;
  }
  const bool isBatch = app->kind == MasterKind::BATCH;
  const auto work =
      isBatch ? taskRunIn(*app, id) : std::optional<uint32_t>(container.getHoldsMaster() ? 1 : 0);
  if (!work) {
    return 0;
  }
  Faults& faults = faults_[{app->id, *work}];
  if (id > faults.lastContainer) {
    ++faults.count;
    // Workers cannot be told apart, so all that run at one time count as one.
    const bool isWorker = !isBatch && !container.getHoldsMaster();
    faults.lastContainer =
        isWorker && !app->containers.empty() ? std::max(id, *app->containers.rbegin()) : id;
  }
  return faults.count;
}

// Among nodes with its label, since no others can take its work.
bool NodeHandler::mayQuarantine(const Node& node) const {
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

void NodeHandler::tickStanding(Node& node) {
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

void NodeHandler::review(Node& node) {
  if (node.standing() != node.announced) {
    announce(node);
    const std::string note = node.note();
    cluster_.log(node.announced == NodeState::RUNNING ? Level::kInfo : Level::kWarning,
                 "{} is {}{}{}", view(node.spec->getName()), nameOf(node.announced),
                 note.empty() ? "" : ": ", note);
  }
}

}  // namespace heddle::manager
