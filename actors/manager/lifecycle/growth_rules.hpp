#pragma once

#include <optional>
#include <set>
#include <string>

#include "actors/manager/state/cluster.hpp"

namespace heddle::manager {

struct GrowthBar {
  std::string why;
  bool outOfRange = false;  // A smaller growth might be allowed.
};

// Finds the growths that could not be met even if all other work ended, by the present queues and
// nodes.
class GrowthRules {
public:
  // `relabelled` are the containers whose nodes have changed their labels under them.
  GrowthRules(const Cluster& cluster, const std::set<ContainerId>& relabelled)
      : cluster_(cluster), relabelled_(relabelled) {}

  // Nothing if the container may wait for this size, or if that adds nothing to what it has.
  std::optional<GrowthBar> barTo(const App& app, wire::Container::Reader container,
                                 const Resources& size) const;

private:
  // Both throw Error.
  void requireUseOf(const Node& node, const App& app, wire::Container::Reader container) const;
  void requireInRange(const Node& node, const App& app, const Resources& size) const;

  const Cluster& cluster_;
  const std::set<ContainerId>& relabelled_;
};

}  // namespace heddle::manager
