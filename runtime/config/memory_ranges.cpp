#include "runtime/config/memory_ranges.hpp"

#include "actors/model/error.hpp"
#include "runtime/config/units.hpp"

namespace heddle {

MemoryRange parseMemoryRange(std::string_view text) {
  const size_t dots = text.find("..");
  if (dots == std::string_view::npos) {
    return {parseMemoryMib(text)};
  }
  const std::string_view top = text.substr(dots + 2);
  // A third dot would be read as a decimal point.
  if (dots == 0 || top.empty() || top.starts_with('.')) {
    throw Error("'{}' is not a range of memory; write both ends, like 1G..8G", text);
  }
  const MemoryRange range{parseMemoryMib(text.substr(0, dots)), parseMemoryMib(top)};
  if (range.maxMib < range.startMib) {
    throw Error("'{}' runs downwards; put the smaller size first, like 1G..8G", text);
  }
  return range;
}

}  // namespace heddle
