#pragma once

#include <functional>

#include "runtime/os/files.hpp"

namespace heddle {

// A node's shipped files, unpacked and ready. Containers get links or copies, so an entry can be
// dropped at any time. Several processes use it at once; one fills an entry while the rest wait.
class FileCache {
public:
  // Both are given the entry's folder, whose `content` subfolder `fill` creates.
  using Step = std::function<void(const Path& entry)>;

  explicit FileCache(Path folder) : folder_(std::move(folder)) {}

  struct Use {
    bool keeps;                                     // Whether the entry stays for others.
    std::function<bool(const Path& entry)> linked;  // Whether `take` makes hard links into it.
    Step fill;
    Step take;
  };

  // Calls `fill` first, unless the entry is as it was left. True if it did, and kept the result.
  // Throws NodeFault if the disk fails, or the entry changes meanwhile.
  [[nodiscard]] bool use(const std::string& key, const Use& how) const;

  // Drops any entry unused since `cutoff`. Then, until the rest fit, the user who has most loses
  // the one that was used longest ago.
  void trim(uint64_t capacityBytes,
            std::filesystem::file_time_type cutoff = std::filesystem::file_time_type::min()) const;

private:
  // Returns the lock, and whether the entry is whole. The lock is shared if so, and else exclusive.
  [[nodiscard]] std::pair<Fd, bool> lockEntry(const Path& entry, const Use& how) const;

  Path folder_;
};

}  // namespace heddle
