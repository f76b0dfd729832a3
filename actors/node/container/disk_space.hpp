#pragma once

#include <algorithm>
#include <cstdint>

namespace heddle::node {

// A disk can run out of either. Whoever has most is judged by the one that is scarce.
enum class DiskUnit : uint8_t { kBytes, kFiles };

struct DiskUse {
  uint64_t bytes = 0;  // In allocated blocks, so the holes of a sparse file do not count.
  uint64_t files = 0;  // Folders and links too.

  [[nodiscard]] uint64_t in(DiskUnit unit) const {
    return unit == DiskUnit::kBytes ? bytes : files;
  }
  bool operator==(const DiskUse&) const = default;
};

// A node acts in two steps before a disk is down to its reserve, where it would stop taking work.
enum class DiskLevel : uint8_t {
  kRoomy,
  kLow,    // Cached files and logs give way.
  kShort,  // Containers give way too.
};

struct DiskSpace {
  DiskUse size{};  // Zero files if the disk does not count them.
  DiskUse free{};
  DiskUse reserve{};   // With less free, the node is unhealthy.
  DiskUse margin{};    // Above the reserve. The disk is low within it, and short within half of it.
  bool polled = true;  // False if the next change raises an alarm.

  [[nodiscard]] DiskLevel levelIn(DiskUnit unit) const {
    if (size.in(unit) == 0 || free.in(unit) >= reserve.in(unit) + margin.in(unit)) {
      return DiskLevel::kRoomy;
    }
    return free.in(unit) < reserve.in(unit) + (margin.in(unit) / 2) ? DiskLevel::kShort
                                                                    : DiskLevel::kLow;
  }
  [[nodiscard]] DiskUnit scarcest() const {
    return levelIn(DiskUnit::kFiles) > levelIn(DiskUnit::kBytes) ? DiskUnit::kFiles
                                                                 : DiskUnit::kBytes;
  }
  [[nodiscard]] DiskLevel level() const { return levelIn(scarcest()); }

  // How much to free of what is scarce. It is more than the least, so that trimming is rare.
  [[nodiscard]] uint64_t wanted() const {
    const DiskUnit unit = scarcest();
    const uint64_t target = reserve.in(unit) + (2 * margin.in(unit));
    return target - std::min(target, free.in(unit));
  }
};

}  // namespace heddle::node
