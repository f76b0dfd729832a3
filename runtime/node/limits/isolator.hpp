#pragma once

#include <memory>

#include <sys/resource.h>

#include "actors/model/exit.hpp"
#include "runtime/node/launch/launcher.hpp"
#include "runtime/node/limits/cgroup.hpp"

namespace heddle {

struct Allowance {
  uint64_t memoryBytes = 0;
  int64_t milliCores = 0;
  bool capsCores = false;
  uint32_t processes = 0;

  bool operator==(const Allowance&) const = default;
};

struct Usage {
  uint64_t memoryBytes = 0;
  uint64_t peakBytes = 0;
  uint64_t cpuMicros = 0;

  bool operator==(const Usage&) const = default;
};

// What the kernel said of a container's processes as they were reaped.
struct Reaped {
  // Linux counts a new process's largest size from its parent's, so a figure no larger than the
  // shepherd's own says nothing of the container, and is left out.
  uint64_t largestBytes = 0;
  uint64_t touchedBytes = 0;  // For those: the most that one had, going by its page faults.
  uint64_t cpuMicros = 0;

  void add(const rusage& used);
};

// Holds a shepherd's containers, one after another, to their allowances, and measures them.
class Isolator {
public:
  virtual ~Isolator() = default;

  // Makes ready for the next container. Throws Error.
  virtual Entrance open(const Allowance& allowance) = 0;
  // Brings `usage` up to date, and gives the exit if the container has broken a limit.
  virtual std::optional<Exit> sample(const Reaped& reaped, Usage& usage) = 0;
  // Likewise, once all its processes have gone. It may add to `exit`, or replace it.
  virtual void close(const Reaped& reaped, Usage& usage, Exit& exit) = 0;
  // An eventfd that calls for a sample at once, or -1.
  [[nodiscard]] virtual int alarm() const { return -1; }
  // So that a kill is not outrun.
  virtual void forbidForks() {}
  [[nodiscard]] virtual std::chrono::milliseconds samplePause() const = 0;
};

// The kernel enforces the limits, in cgroups under `parent` that are named for this process.
std::unique_ptr<Isolator> cgroupIsolator(Cgroup parent);
// Those of a process that has died.
void removeCgroupsOf(pid_t shepherd, const Cgroup& parent);

// This process's descendants are counted several times a second.
std::unique_ptr<Isolator> watchingIsolator();

Exit outOfMemory(uint64_t usedBytes, const Allowance& allowance);

}  // namespace heddle
