#pragma once

#include <functional>

#include "runtime/config/files.hpp"

namespace heddle {

// A node's shipped files, unpacked and ready. Containers get links or copies, so an entry can be
// dropped at any time. Several processes use it at once; one fills an entry while the rest wait.
class FileCache {
public:
  // Both are given the entry's folder, whose `content` subfolder `fill` creates.
  using Step = std::function<void(const Path& entry)>;

  explicit FileCache(Path folder) : folder_(std::move(folder)) {}

  // Calls `fill` first, unless the entry is whole. True if it did, and kept the result.
  [[nodiscard]] bool use(const std::string& key, bool keeps, const Step& fill,
                         const Step& take) const;

  // Drops the entries that were used longest ago until the rest fit, and any unused since `cutoff`.
  void trim(uint64_t capacityBytes,
            std::filesystem::file_time_type cutoff = std::filesystem::file_time_type::min()) const;

private:
  Path folder_;
};

}  // namespace heddle
