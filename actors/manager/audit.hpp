#pragma once

#include <string>

#include "actors/manager/manager.hpp"

namespace heddle::manager {

// Recounts every index and total from the rows, and says what disagrees, if anything.
std::string audit(const Manager& manager);

// Names the tables that hold rows for work in progress, each with its count. All are empty from a
// tick after the last application has finished and its peers have gone.
std::string tablesInUse(const Manager& manager);

}  // namespace heddle::manager
