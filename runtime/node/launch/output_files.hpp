#pragma once

#include <array>
#include <string>
#include <vector>

#include "actors/model/command.hpp"
#include "runtime/os/files.hpp"

namespace heddle {

// The files that take a container's stdout and stderr in place of its logs. The container's first
// process opens them, once it is the user, and passes them back, so the node never opens a user's
// path with its own rights.
class OutputFiles {
public:
  explicit OutputFiles(const Command& command);
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  ~OutputFiles() noexcept;

  // In the new process. It allocates nothing, and never waits for a FIFO's reader. `stream` is
  // STDOUT_FILENO, and then STDERR_FILENO. False, with errno set, on failure.
  [[nodiscard]] bool redirect(int stream) const;

  // In the shepherd, once that process has started or failed.
  void collect();
  // As /proc shows it for any process that has it open. Empty for a device, or if there is no file.
  [[nodiscard]] std::string nameOf(int stream) const;
  // The last bytes of the file that stderr goes to, if this run made it.
  [[nodiscard]] std::string endOfStderr() const;

private:
  struct Target {
    std::string path;
    std::vector<std::string> folders;  // Above it, outermost first.
    int file = -1;  // No Fd, which throws if closing fails, as it may on a full network disk.
  };

  [[nodiscard]] static int openFor(const Target& target);
  [[nodiscard]] bool passBack(int stream) const;

  std::array<Target, 2> targets_;
  bool merges_;
  Fd sender_;
  Fd receiver_;
};

}  // namespace heddle
