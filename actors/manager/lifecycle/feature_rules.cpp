#include "actors/manager/lifecycle/feature_rules.hpp"

#include <algorithm>

#include "actors/manager/lifecycle/master_kinds.hpp"

namespace heddle::manager {

bool anyNodeSuits(const Cluster& cluster, const App& app, const std::vector<std::string>& labels,
                  const Resources& size, Features features) {
  const Resources need = cluster.policy().counted(size);
  return std::ranges::any_of(cluster.nodes().census().kinds(), [&](const auto& entry) {
    const NodeKind& kind = entry.first;
    return hasAll(kind.features, features) && std::ranges::count(labels, kind.label) > 0 &&
           need.fitsIn(kind.capacity) &&
           (features == 0 || kind.onlyUser.empty() || kind.onlyUser == app.user);
  });
}

std::optional<Exit> checkFeatures(const Cluster& cluster, const App& app, const Node& node,
                                  wire::Container::Reader container, const Command& command) {
  const Features needed = featuresNeededBy(command);
  if (needed == 0) {
    return std::nullopt;
  }
  const auto canBeHad = [&](Features features) {
    std::vector labels{str(node.spec->getLabel())};
    if (container.getBorrowed()) {
      labels.emplace_back();
    }
    return anyNodeSuits(cluster, app, labels, Resources::from(container.getSize()), features);
  };
  Features& launched = AppTable::masterOf(app).launchedFeatures;
  if (container.getHoldsMaster()) {
    launched |= needed & bitOf(wire::Feature::IMAGES);  // Its workers are likely to have one too.
  } else if (!hasAll(launched, needed) || !hasAll(node.features, needed)) {
    launched = canBeHad(launched | needed) ? launched | needed : needed;
  }
  if (hasAll(node.features, needed)) {
    return std::nullopt;
  }
  // A submission's own asks name their features, so the node has only just lost this one.
  const bool isAskedAgain =
      container.getHoldsMaster() || traitsOf(app.kind).asksAreAdmitted || canBeHad(needed);
  return Exit::imposed(isAskedAgain ? wire::ExitReason::REVOKED : wire::ExitReason::LAUNCH_FAILED,
                       whyUnable(node.name(), *node.abilities, needed).value_or(""));
}

}  // namespace heddle::manager
