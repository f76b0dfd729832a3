#pragma once

#include "actors/scheduler/engine.hpp"

namespace heddle::scheduler {

// Recounts every total from the containers and holds, and says what disagrees, if anything.
std::string audit(const Engine& engine);

}  // namespace heddle::scheduler
