#include "actors/manager/lifecycle/nodes/node_faults.hpp"

#include <algorithm>
#include <optional>

#include "actors/manager/lifecycle/master_kinds.hpp"
#include "actors/model/node_faults.hpp"

namespace heddle::manager {

Exit NodeFaults::judge(const Node& node, wire::ContainerReport::Reader report) {
  Exit exit = Exit::from(report.getExit());
  const bool hadBegun = wasCutShortByNode(report.getExit());
  const bool isUnhealthy = !node.healthProblem.empty();
  uint32_t faults = hadBegun || isUnhealthy ? count(report.getContainer()) : 0;
  if (!isUnhealthy && node.quarantineTicks == 0) {
    const auto rules = cluster_.config().getQuarantine();
    if (mayQuarantine(node)) {
      LiveNode& live = NodeTable::live(node);
      // A task that has met such a fault before may be its cause, so then one is not enough.
      live.failedLaunches = faults == 1 ? rules.getFailures() : live.failedLaunches + 1;
      if (live.failedLaunches >= rules.getFailures()) {
        cluster_.nodes().setQuarantine(node, rules.getSeconds());
        live.lastFailure = exit.diagnostics;
        faults = count(report.getContainer());
      }
    } else if (!hadBegun) {
      // Nothing would keep the task off this node, so trying again for free might never end.
      return Exit::imposed(wire::ExitReason::LAUNCH_FAILED, exit.diagnostics);
    }
  }
  if (faults <= kExcusedNodeFaults) {
    return hadBegun ? cutShortByNode(exit.diagnostics) : exit;
  }
  exit.diagnostics += fmt::format("; after {} such ends, it counts as its own failure", faults);
  if (exit.reason == wire::ExitReason::OUTPUT_LOST) {
    return exit;
  }
  return Exit::imposed(hadBegun ? wire::ExitReason::KILLED : wire::ExitReason::LAUNCH_FAILED,
                       exit.diagnostics);
}

// Returns the count, which hearing of one container twice does not raise. Zero if nothing waits for
// this container's end.
uint32_t NodeFaults::count(wire::Container::Reader container) {
  const ContainerId id = ContainerId::of(container);
  const App* app = cluster_.apps().find(id.app);
  if (app == nullptr) {
    return 0;
  }
  const bool isTask = traitsOf(app->kind).runsTasks;
  const auto work =
      isTask ? app->tasks.ranIn(id) : std::optional<uint32_t>(container.getHoldsMaster() ? 1 : 0);
  if (!work) {
    return 0;
  }
  Faults& faults = faults_[{app->id, *work}];
  if (id > faults.lastContainer) {
    ++faults.count;
    // Workers cannot be told apart, so all that run at one time count as one.
    const bool isWorker = !isTask && !container.getHoldsMaster();
    const auto& running = app->containers->ids;
    faults.lastContainer = isWorker && !running.empty() ? std::max(id, *running.rbegin()) : id;
  }
  return faults.count;
}

void NodeFaults::tick() {
  std::erase_if(faults_, [this](const auto& entry) {
    const auto& [id, work] = entry.first;
    const App* app = cluster_.apps().find(id);
    return app == nullptr || !app->wantsWork() ||
           (traitsOf(app->kind).runsTasks && !app->tasks.open().contains(work));
  });
}

// Only nodes with its label count, since no others can take its work.
bool NodeFaults::mayQuarantine(const Node& node) const {
  const auto& alike = cluster_.nodes().census().withLabel(view(node.spec->getLabel()));
  const bool anotherWorks = alike.running > (node.announced == NodeState::RUNNING ? 1 : 0);
  const double share = cluster_.config().getQuarantine().getMaxShare();
  const auto most = static_cast<int64_t>(share * static_cast<double>(alike.present));
  return share > 0 && anotherWorks && alike.quarantined < std::max<int64_t>(most, 1);
}

}  // namespace heddle::manager
