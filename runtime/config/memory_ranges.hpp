#pragma once

#include <string_view>

#include "actors/policy/sizes/memory_range.hpp"

namespace heddle {

// "1G..8G", or a single size like "2G". Throws Error, with an example, on anything else.
MemoryRange parseMemoryRange(std::string_view text);

}  // namespace heddle
