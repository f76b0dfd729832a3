#pragma once

#include <cstdint>
#include <string>

#include "schema/model.capnp.h"

namespace heddle {

// Whether a container was killed for its own limit, and not because its node ran out of memory.
bool outgrewItsMemory(wire::ContainerReport::Reader run);

// The memory that a batch's tasks start with, and the most to which it is doubled for one that
// outgrows it.
struct MemoryRange {
  int64_t startMib = 0;
  int64_t maxMib = 0;  // Zero if it is not doubled. In an admitted spec, otherwise above the start.

  static MemoryRange of(wire::AppSpec::Reader spec);

  // What a task gets that needs so much, which may be zero. The range may have changed meanwhile.
  [[nodiscard]] int64_t clamp(int64_t neededMib) const;
  // What a task gets next that outgrew a limit. Zero if there is no more to give it.
  [[nodiscard]] int64_t after(int64_t outgrownMib) const;
  // Such as "1 GiB to 8 GiB", or "1 GiB".
  [[nodiscard]] std::string text() const;
};

}  // namespace heddle
