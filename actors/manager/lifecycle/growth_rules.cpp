#include "actors/manager/lifecycle/growth_rules.hpp"

#include <algorithm>
#include <tuple>

#include "actors/model/error.hpp"
#include "actors/policy/labels.hpp"
#include "actors/policy/user_caps.hpp"

namespace heddle::manager {

std::optional<GrowthBar> GrowthRules::barTo(const App& app, wire::Container::Reader container,
                                            const Resources& size) const {
  if (size.fitsIn(Resources::from(container.getSize()))) {
    return std::nullopt;
  }
  const Node& node = *cluster_.nodes().find(view(container.getNode()));
  try {
    requireUseOf(node, app, container);
  } catch (const Error& error) {
    return GrowthBar{error.what(), false};
  }
  try {
    requireInRange(node, app, size);
  } catch (const Error& error) {
    return GrowthBar{error.what(), true};
  }
  return std::nullopt;
}

void GrowthRules::requireUseOf(const Node& node, const App& app,
                               wire::Container::Reader container) const {
  const Policy& policy = cluster_.policy();
  const QueueSettings queue = policy.queue(app.queue);
  const std::string_view label = view(node.spec->getLabel());
  if (relabelled_.contains(ContainerId::of(container))) {
    throw Error("its node {} has been relabelled since it started; ask for a new container",
                node.name());
  }
  if (const auto owner = view(node.spec->getOnlyUser()); !owner.empty() && owner != app.user) {
    throw Error("its node {} now runs only the work of {}; ask for a new container", node.name(),
                owner);
  }
  if (container.getBorrowed() && !label.empty()) {
    if (std::ranges::count(labelsLentTo(policy.settings(), *queue, {}, false), label) == 0) {
      throw Error(
          "it has borrowed {}, and nodes labelled '{}' are no longer lent to queue '{}'; ask for a "
          "new container",
          node.name(), label, app.queue);
    }
  } else if (!label.empty()) {
    std::ignore = Policy::labelFor(*queue, label);
  }
}

void GrowthRules::requireInRange(const Node& node, const App& app, const Resources& size) const {
  const Policy& policy = cluster_.policy();
  std::ignore = policy.normalise(*policy.queue(app.queue), size);  // For the queue's `largest`.
  if (const Resources most = Resources::from(node.spec->getCapacity());
      !policy.counted(size).fitsIn(most)) {
    throw Error("its node {} has only {}; ask for less, or for a new container", node.name(),
                most.text());
  }
  requireWithinCaps(policy.settings(), app.user, size);
  const std::string label = str(node.spec->getLabel());
  policy.requireWithinMax(app.queue, label, size,
                          cluster_.nodes().census().withLabel(label).capacity);
}

}  // namespace heddle::manager
