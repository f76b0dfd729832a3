#pragma once

#include <string>
#include <vector>

namespace heddle {

// Aligned columns, leaving out any that has only a heading. Control characters in cells are
// escaped.
std::string table(const std::vector<std::vector<std::string>>& rows);

}  // namespace heddle
