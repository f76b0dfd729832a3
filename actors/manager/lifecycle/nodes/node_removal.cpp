#include "actors/manager/lifecycle/nodes/node_removal.hpp"

#include <map>
#include <set>
#include <string>

#include <fmt/format.h>

namespace heddle::manager {
namespace {

bool namesKnownPlace(const App& app, const NodeTable& nodes) {
  for (const auto host : app.spec->getConstraints().getHosts()) {
    if (nodes.find(view(host)) != nullptr) {
      return true;
    }
  }
  for (const auto rack : app.spec->getConstraints().getRacks()) {
    if (nodes.countInRack(view(rack)) > 0) {
      return true;
    }
  }
  return false;
}

}  // namespace

Owned<wire::NodeReport> NodeRemoval::remove(const Node& node) {
  nodes_.retire(node.name(), "it was removed");
  auto last = Owned<wire::NodeReport>::build([&](wire::NodeReport::Builder out) {
    node.writeWithAbilities(out);
    out.setRemoved(true);
  });
  cluster_.outbox().log(Level::kInfo, "{} was removed", node.name());
  forget({&node});
  return last;
}

void NodeRemoval::tick() {
  const uint64_t ageMs = uint64_t{cluster_.config().getHistory().getNodeAgeSeconds()} * 1000;
  const uint64_t now = cluster_.clock().bounds().certain;
  NodeTable& table = cluster_.nodes();
  table.correctDates();
  std::vector<const Node*> expired;
  for (const auto& [since, name] : table.census().absences()) {
    if (since + ageMs > now) {
      break;
    }
    const Node* node = expired.emplace_back(table.find(name));
    cluster_.outbox().log(Level::kInfo, "{} was removed (history.node_age); {}", name,
                          node->note());
    cluster_.outbox().audit(*identity(wire::Role::MANAGER), "remove", name, "history.node_age");
  }
  if (!expired.empty()) {
    forget(expired);
  }
}

void NodeRemoval::forget(const std::vector<const Node*>& gone) {
  const TiedApps& tied = cluster_.apps().tied();
  std::map<uint32_t, std::string> affected;  // With a place that each has lost.
  std::set<std::string> racks;
  for (const Node* node : gone) {
    for (const uint32_t number : tied.toHost(node->name())) {
      affected.try_emplace(number, node->name());
    }
    racks.emplace(view(node->spec->getRack()));
    calendar_.forget(node->name());
  }
  cluster_.nodes().remove(gone);
  for (const std::string& rack : racks) {
    if (cluster_.nodes().countInRack(rack) == 0) {
      for (const uint32_t number : tied.toRack(rack)) {
        affected.try_emplace(number, "rack " + rack);
      }
    }
  }
  for (const auto& [number, place] : affected) {
    const App& app = cluster_.apps().all().at(number);
    if (!app.outcome && !namesKnownPlace(app, cluster_.nodes())) {
      apps_.decide(app, makeOutcome(AppState::FAILED, 1,
                                    fmt::format("{} was removed from the cluster, and it may run "
                                                "nowhere else (--host, --rack)",
                                                place)));
      cluster_.outbox().send(app.master.listener(), [](Draft out) { out.setShutdown(); });
    }
  }
}

void NodeRemoval::onNewPlace(const Node& node) {
  const TiedApps& tied = cluster_.apps().tied();
  TiedApps::Numbers affected = tied.toHost(node.name());
  if (const auto rack = view(node.spec->getRack()); cluster_.nodes().countInRack(rack) == 1) {
    affected.merge(tied.toRack(rack));
  }
  for (const uint32_t number : affected) {
    if (const App& app = cluster_.apps().all().at(number); !app.outcome) {
      apps_.restateAsks(app);
    }
  }
}

}  // namespace heddle::manager
