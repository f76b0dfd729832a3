#pragma once

#include "actors/scheduler/engine.hpp"
#include "schema/client.capnp.h"

// The scheduler's state, put into words.
namespace heddle::scheduler {

struct Explanation {
  std::string cause;
  std::string text;
};

Explanation explain(Engine& engine, const App& app);

// Where these asks would go now, or why not. Nothing is changed.
Explanation tryAsks(Engine& engine, wire::DryRun::Reader trial);

}  // namespace heddle::scheduler
