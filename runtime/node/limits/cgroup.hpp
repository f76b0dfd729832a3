#pragma once

#include <optional>
#include <set>
#include <vector>

#include "actors/model/resources.hpp"
#include "runtime/os/files.hpp"

namespace heddle {

// One cgroup: a folder in v2, or one for each controller in v1.
struct Cgroup {
  bool unified = false;
  Path memory{};
  Path cpu{};
  Path cpuTime{};
  Path pids{};

  // This process's own, if its controllers are mounted.
  static std::optional<Cgroup> own();
  // The cgroup under which this process may make cgroups. Throws Error with the reason if it has
  // none.
  static Cgroup claim();

  [[nodiscard]] Cgroup child(const std::string& name) const;
  [[nodiscard]] std::set<Path> folders() const { return {memory, cpu, cpuTime, pids}; }
  void create() const;
  // Lets its children have limits.
  void delegate() const;
  // `size`, cut down to the limits of this cgroup and those above it.
  [[nodiscard]] Resources confine(Resources size) const;
};

// Both cover the cgroups below the folder too, and take one that has gone for empty.
std::vector<pid_t> cgroupMembers(const Path& folder);
void removeCgroup(const Path& folder);

// Throws Error.
void writeCgroupFile(const Path& file, const std::string& value);

}  // namespace heddle
