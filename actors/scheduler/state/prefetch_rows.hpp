#pragma once

#include <span>

#include "actors/scheduler/index/prefetch.hpp"
#include "actors/scheduler/state/tables.hpp"

namespace heddle::scheduler {

// Prefetches what placing or freeing a container on this node will touch.
void prefetchAround(const Node& node);

// Prefetches what freeing these containers, and placing their applications' next ones, will touch.
void prefetchAround(std::span<const Allocation* const> allocations);

}  // namespace heddle::scheduler
