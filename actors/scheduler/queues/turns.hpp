#pragma once

#include <span>
#include <vector>

#include "actors/scheduler/state/tables.hpp"

namespace heddle::scheduler {

// For applications that wait to start, which are in no tournament tree. It is given
// applications by precedence and then by age, and returns their indexes in the order of their
// turns. Each leaf keeps its places in the list. It fills them with each user's work in that user's
// own order and, if it is ordered by users, with the users in rotation from the one who has had
// least.
std::vector<size_t> orderOfTurns(std::span<const App* const> apps);

}  // namespace heddle::scheduler
