#pragma once

#include "actors/scheduler/explain/explain.hpp"

namespace heddle::scheduler {

// For an ask that would pass its user's cap.
Explanation explainCap(const Ask& ask);

// For an application whose master would take too much of its user's cap.
Explanation explainCapOnMasters(const App& app);

}  // namespace heddle::scheduler
