#pragma once

#include <string>
#include <vector>

namespace heddle::explorer {

// The rows of the actors' transition tables that no seed of this process has taken, each as
// "table: from, event, to".
std::vector<std::string> rowsNeverReached();

}  // namespace heddle::explorer
