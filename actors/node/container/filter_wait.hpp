#pragma once

#include "actors/node/container/output.hpp"

namespace heddle::node {

// Waits for the filters of a container's output after its first process has ended. The other
// processes that are left are stopped, so that the filters see the end of their input.
class FilterWait {
public:
  enum class Progress : uint8_t { kWaiting, kFinished, kTooSlow };

  // Call it at intervals. A successful `exit` gains a note if a writer had to be stopped.
  Progress check(ContainerDriver& driver, const Output& output, Exit& exit);

private:
  std::optional<Instant> begunAt_;
  Instant lastOutputAt_;
  uint64_t bytes_ = 0;  // Of output, at the last check.
};

std::set<int> filtersAmong(const std::vector<OutputWriter>& writers);

}  // namespace heddle::node
