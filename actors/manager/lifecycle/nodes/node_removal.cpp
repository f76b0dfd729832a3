#include "actors/manager/lifecycle/nodes/node_removal.hpp"

#include <algorithm>
#include <set>
#include <string>

#include <fmt/format.h>

namespace heddle::manager {
namespace {

// The names of some nodes, and of their racks.
class NodePlaces {
public:
  void add(const Node& node) {
    hosts_.emplace(node.name());
    racks_.emplace(view(node.spec->getRack()));
  }

  // One of these that the application names. Empty if there is none.
  [[nodiscard]] std::string namedBy(const App& app) const {
    for (const auto host : app.spec->getConstraints().getHosts()) {
      if (hosts_.contains(view(host))) {
        return str(host);
      }
    }
    for (const auto rack : app.spec->getConstraints().getRacks()) {
      if (racks_.contains(view(rack))) {
        return "rack " + str(rack);
      }
    }
    return "";
  }

private:
  std::set<std::string, std::less<>> hosts_;
  std::set<std::string, std::less<>> racks_;
};

}  // namespace

Owned<wire::NodeReport> NodeRemoval::remove(const Node& node) {
  nodes_.retire(node.name(), "it was removed");
  auto last = Owned<wire::NodeReport>::build([&](wire::NodeReport::Builder out) {
    node.write(out);
    out.setRemoved(true);
  });
  cluster_.outbox().log(Level::kInfo, "{} was removed", node.name());
  forget({&node});
  return last;
}

void NodeRemoval::tick() {
  const uint64_t ageMs = uint64_t{cluster_.config().getHistory().getNodeAgeSeconds()} * 1000;
  const uint64_t now = cluster_.clock().bounds().certain;
  std::vector<const Node*> expired;
  for (const auto& [name, node] : cluster_.nodes().all()) {
    if (!node.gone()) {
      continue;
    }
    cluster_.nodes().correctDate(node);
    if (node.since + ageMs <= now) {
      cluster_.outbox().log(Level::kInfo, "{} was removed (history.node_age); {}", name,
                            node.note());
      cluster_.outbox().audit(*identity(wire::Role::MANAGER), "remove", name, "history.node_age");
      expired.push_back(&node);
    }
  }
  if (!expired.empty()) {
    forget(expired);
  }
}

void NodeRemoval::forget(const std::vector<const Node*>& gone) {
  NodePlaces removed;
  for (const Node* node : gone) {
    removed.add(*node);
    calendar_.forget(node->name());
  }
  cluster_.nodes().remove(gone);
  std::vector<const App*> affected = tiedApps();
  std::erase_if(affected, [&](const App* app) { return removed.namedBy(*app).empty(); });
  if (affected.empty()) {
    return;
  }
  NodePlaces left;
  for (const auto& [name, node] : cluster_.nodes().all()) {
    left.add(node);
  }
  for (const App* app : affected) {
    if (left.namedBy(*app).empty()) {
      apps_.decide(*app, makeOutcome(AppState::FAILED, 1,
                                     fmt::format("{} was removed from the cluster, and it may run "
                                                 "nowhere else (--host, --rack)",
                                                 removed.namedBy(*app))));
      cluster_.outbox().send(app->master.listener(), [](Draft out) { out.setShutdown(); });
    }
  }
}

void NodeRemoval::onNewNode(const Node& node) {
  NodePlaces added;
  added.add(node);
  for (const App* app : tiedApps()) {
    if (!added.namedBy(*app).empty()) {
      apps_.restateAsks(*app);
    }
  }
}

std::vector<const App*> NodeRemoval::tiedApps() const {
  std::vector<const App*> tied;
  for (const uint32_t number : cluster_.apps().unfinished()) {
    const App& app = cluster_.apps().all().at(number);
    if (!app.outcome && app.spec->getConstraints().getStrict() &&
        !app.spec->getMaster().isUnmanaged()) {
      tied.push_back(&app);
    }
  }
  return tied;
}

}  // namespace heddle::manager
