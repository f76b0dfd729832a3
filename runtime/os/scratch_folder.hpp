#pragma once

#include "runtime/os/files.hpp"

namespace heddle {

// A folder for files that are still being made. It goes when this process ends, however that
// happens, or else when the next is made beside it. Make it only in a process with one thread.
class ScratchFolder {
public:
  explicit ScratchFolder(const Path& parent);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const Path& path() const { return path_; }

  static void removeAbandoned(const Path& parent);

private:
  Path path_;
  Fd lock_;
  Fd toCleaner_;
  pid_t cleaner_ = -1;
};

}  // namespace heddle
