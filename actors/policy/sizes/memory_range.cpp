#include "actors/policy/sizes/memory_range.hpp"

#include <algorithm>
#include <utility>

#include "actors/model/limits.hpp"
#include "actors/model/resources.hpp"

namespace heddle {

// Every keeper reports a peak of at least the limit for the first, and less for the second.
bool outgrewItsMemory(wire::ContainerReport::Reader run) {
  return run.hasExit() && run.getExit().getReason() == wire::ExitReason::OUT_OF_MEMORY &&
         std::cmp_greater_equal(run.getUsage().getPeakBytes() / limits::kMib,
                                run.getContainer().getSize().getMemoryMib());
}

MemoryRange MemoryRange::of(wire::AppSpec::Reader spec) {
  const auto master = spec.getMaster();
  return {spec.getSize().getMemoryMib(),
          master.isBatch() ? master.getBatch().getMaxMemoryMib() : 0};
}

int64_t MemoryRange::clamp(int64_t neededMib) const {
  return std::max(startMib, std::min(neededMib, maxMib));
}

int64_t MemoryRange::after(int64_t outgrownMib) const {
  const int64_t next = clamp(2 * std::clamp<int64_t>(outgrownMib, 0, limits::kMemoryMib));
  return next > outgrownMib ? next : 0;
}

std::string MemoryRange::text() const {
  return memoryText(startMib) + (maxMib == 0 ? "" : " to " + memoryText(maxMib));
}

}  // namespace heddle
