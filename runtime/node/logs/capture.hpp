#pragma once

#include <chrono>
#include <optional>

#include "runtime/node/logs/log_file.hpp"
#include "runtime/os/process.hpp"

namespace heddle {

// How long a container waits for a client that shows no sign of life.
constexpr std::chrono::minutes kClientPatience{5};

// Carries one of a container's streams to its log. A pipe, not the file itself, because
// `> /dev/stderr` would truncate a file. Most short tasks leave a stream empty, so the file is made
// only when needed.
class Capture {
public:
  Capture(LogFile log, uint64_t capBytes, bool awaitsReader)
      : log_(std::move(log)), capBytes_(capBytes), awaitsReader_(awaitsReader) {}

  [[nodiscard]] int inlet() const { return pipe_.inlet; }
  void closeInlet() { pipe_.inlet = nullptr; }

  // What to wait on, or -1. While the log is full of what its reader has yet to see, the pipe is
  // left to fill, which makes the container wait.
  [[nodiscard]] int source() const { return pausedAt_ ? -1 : pipe_.outlet.get(); }
  [[nodiscard]] bool paused() const { return pausedAt_.has_value(); }
  // Empty once nothing can write to it.
  [[nodiscard]] std::string pipeName() const;
  // True if there may be more to read at once.
  bool pump();
  // Drops what is over the cap, as far as the reader allows.
  void trim();
  // For a container that has ended.
  void drain();

  [[nodiscard]] uint64_t bytes() const { return bytes_; }
  [[nodiscard]] std::string_view lastLines() const;
  [[nodiscard]] const std::string& problem() const { return problem_; }

private:
  void store(std::string_view chunk);

  LogFile log_;
  uint64_t capBytes_;
  bool awaitsReader_;
  Pipe pipe_;
  Fd part_;
  uint64_t bytes_ = 0;
  uint64_t resumeAt_ = LogFile::kPartBytes;  // Where the log goes on after its first part.
  std::optional<std::chrono::steady_clock::time_point> pausedAt_;
  std::filesystem::file_time_type readerVisit_;
  std::string tail_;
  std::string problem_;
};

}  // namespace heddle
