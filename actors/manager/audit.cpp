#include "actors/manager/audit.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include <fmt/core.h>

#include "actors/manager/lifecycle/master_kinds.hpp"

namespace heddle::manager {
namespace {

// Nothing if a listed container has no row, or a stuck one is not listed.
std::optional<Resources> recountUse(const ContainerTable& table,
                                    const absl::btree_set<ContainerId>& ids,
                                    const std::map<ContainerId, std::string>& stuck) {
  Resources used;
  for (const ContainerId& id : ids) {
    const ContainerRow* row = table.find(id);
    if (row == nullptr) {
      return std::nullopt;
    }
    used += Resources::from(row->report.unpacked()->getContainer().getSize());
  }
  const bool listed =
      std::ranges::all_of(stuck, [&](const auto& entry) { return ids.contains(entry.first); });
  return listed ? std::optional(used) : std::nullopt;
}

std::string auditContainers(const Cluster& cluster) {
  size_t granted = 0;
  for (const auto& [id, row] : cluster.containers().all()) {
    granted += row.state == ContainerState::kGranted ? 1 : 0;
    const Node* node = cluster.nodes().find(view(row.report.unpacked()->getContainer().getNode()));
    const bool isPlaced =
        row.state == ContainerState::kGranted || row.state == ContainerState::kLaunched;
    if (isPlaced && (node == nullptr || node->gone() || !node->containers.ids.contains(id))) {
      return id.text() + " is on no live node's list";
    }
  }
  return granted == cluster.containers().unlaunched() ? ""
                                                      : "the count of unlaunched grants is wrong";
}

std::string auditNode(const Cluster& cluster, const Node& node) {
  const NodeContainers& containers = node.containers;
  if (recountUse(cluster.containers(), containers.ids, containers.stuck) != containers.used) {
    return fmt::format("{}'s reported use is not the sum of its containers", node.name());
  }
  if ((node.state == NodeState::RUNNING) != (node.agent != Address::kNobody)) {
    return fmt::format("{}'s state disagrees with its connection", node.name());
  }
  return "";
}

std::string auditApp(const Cluster& cluster, const App& app) {
  const AppContainers& containers = *app.containers;
  if (recountUse(cluster.containers(), containers.ids, containers.stuck) !=
          containers.footprint.used() ||
      !std::ranges::includes(containers.ids, containers.awaitingImage) ||
      !std::ranges::includes(containers.ids, containers.awaitingReader)) {
    return app.id.text() + "'s reported use is not the sum of its containers";
  }
  const auto running = std::ranges::count_if(app.tasks.open(), [](const auto& entry) {
    return entry.second.task.unpacked()->getState() == wire::TaskState::RUNNING;
  });
  if (running != app.tasks.running() || app.tasks.issued() > app.tasks.total()) {
    return app.id.text() + "'s counts of tasks are wrong";
  }
  if (app.master.isDeferred() && !(mayDeferMaster(app) && containers.ids.empty())) {
    return app.id.text() + " has work for a master, but none has been spawned";
  }
  if (app.finished() == cluster.apps().unfinished().contains(app.id.number)) {
    return app.id.text() + "'s state disagrees with the list of unfinished applications";
  }
  if (app.finished() &&
      (app.spec || !app.tasks.open().empty() || app.master.address != Address::kNobody)) {
    return app.id.text() + " has finished, but still has its spec, its master or an open task";
  }
  return "";
}

}  // namespace

std::string audit(const Manager& manager) {
  const Cluster& cluster = manager.cluster();
  for (const auto& [name, node] : cluster.nodes().all()) {
    if (std::string problem = auditNode(cluster, node); !problem.empty()) {
      return problem;
    }
  }
  std::map<std::string, int64_t> unfinishedByQueue;
  for (const auto& [number, app] : cluster.apps().all()) {
    if (std::string problem = auditApp(cluster, app); !problem.empty()) {
      return problem;
    }
    if (!app.finished()) {
      ++unfinishedByQueue[app.queue];
    }
  }
  if (unfinishedByQueue != cluster.apps().unfinishedCounts().byQueue()) {
    return "the queues' counts of unfinished applications are wrong";
  }
  return auditContainers(cluster);
}

std::string tablesInUse(const Manager& manager) {
  RowCounts counts;
  manager.countRows(counts);
  std::string text;
  for (const auto& [table, rows] : counts.tables()) {
    text += fmt::format("{}{} ({})", text.empty() ? "" : ", ", table, rows);
  }
  return text;
}

}  // namespace heddle::manager
