#include "actors/model/resources.hpp"

#include <fmt/core.h>

namespace heddle {

std::string coresText(int64_t milliCores) {
  return fmt::format("{}", static_cast<double>(milliCores) / 1000);
}

std::string memoryText(int64_t mib) {
  // Only exact figures, so that a size which does not fit never prints like one which does.
  constexpr int64_t kQuarterGib = 256;
  return mib >= 1024 && mib % kQuarterGib == 0
             ? fmt::format("{} GiB", static_cast<double>(mib) / 1024)
             : fmt::format("{} MiB", mib);
}

std::string Resources::text() const {
  return fmt::format("{} {} and {}", coresText(milliCores), milliCores == 1000 ? "core" : "cores",
                     memoryText(memoryMib));
}

}  // namespace heddle
