#pragma once

#include "actors/scheduler/engine.hpp"

namespace heddle::scheduler {

// Recounts every total from the containers and holds, and says what disagrees, if anything.
std::string audit(const Engine& engine);

// The part of that which concerns a leaf's index of waiting asks.
std::string auditCohorts(const QueueShare& leaf);

}  // namespace heddle::scheduler
