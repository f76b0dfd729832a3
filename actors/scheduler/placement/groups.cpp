#include "actors/scheduler/placement/groups.hpp"

#include "actors/model/counts.hpp"
#include "actors/scheduler/queues/blocking.hpp"

namespace heddle::scheduler {

uint32_t groupLocationOf(const Request& request, const Node& node) {
  return request.group->getByRack() ? node.rack->number : node.number;
}

void countInGroup(App& app, const Request& request, uint32_t location, int64_t change) {
  if (!request.group) {
    return;
  }
  const auto group = app.groups.try_emplace(str(request.group->getName())).first;
  addTo(group->second, location, change);
  if (group->second.empty()) {
    app.groups.erase(group);
  }
}

bool suitsGroup(const Ask& ask, const Node& node) {
  const Request& request = *ask.request;
  const auto& groups = ask.owner->app->groups;
  const auto counts = groups.find(str(request.group->getName()));
  return counts == groups.end() ||
         counts->second.contains(groupLocationOf(request, node)) != request.group->getApart();
}

void retryGroupedAsks(App& app) {
  for (const auto& [key, ask] : app.asks) {
    if (ask->request->group) {
      retryLocations(*ask);
    }
  }
}

}  // namespace heddle::scheduler
