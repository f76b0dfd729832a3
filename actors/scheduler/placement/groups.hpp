#pragma once

#include "actors/scheduler/state/tables.hpp"

// A group is a set of one application's containers that must stay together, or apart.
namespace heddle::scheduler {

// The number of the node or of its rack, whichever the request's group goes by.
uint32_t groupLocationOf(const Request& request, const Node& node);

// Changes the group's count of containers at a location. A request with no group is ignored.
void countInGroup(App& app, const Request& request, uint32_t location, int64_t change);

// Whether the ask's group allows its next container on this node.
bool suitsGroup(const Ask& ask, const Node& node);

// For when a group has lost a container, and may allow locations that it ruled out.
void retryGroupedAsks(App& app);

}  // namespace heddle::scheduler
