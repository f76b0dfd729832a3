#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "actors/manager/state/apps/app.hpp"

namespace heddle::manager {

struct BatchWait {
  const char* cause;
  std::string text;
};

// Why a batch's master asks for nothing, though tasks are left. The scheduler cannot know that.
std::optional<BatchWait> explainBatchWait(const App& app, uint64_t now);

// What goes before the scheduler's explanation, if tasks wait for more memory than they began with.
std::string explainRaisedMemory(const App& app);

}  // namespace heddle::manager
