#pragma once

#include "actors/scheduler/engine.hpp"
#include "schema/client.capnp.h"
#include "schema/overview.capnp.h"

// The scheduler's state in figures.
namespace heddle::scheduler {

// How many containers have been warned of preemption, by label and leaf.
using PreemptionCounts = std::map<std::pair<std::string, std::string>, uint64_t>;

std::vector<Owned<wire::QueueReport>> reportQueues(const Engine& engine,
                                                   const PreemptionCounts& preempted);
void completeOverview(const Engine& engine, wire::Overview::Builder out);

}  // namespace heddle::scheduler
