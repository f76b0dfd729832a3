#pragma once

#include "apps/common/follow/log_reader.hpp"

namespace heddle {

// Streams one task's or master's output while it runs.
class LiveOutput {
public:
  enum class Reruns : uint8_t {
    kAppend,  // Each run is printed from its start, after the one before.
    // Only the last run may be left. A file is rewound. Elsewhere printed bytes cannot be taken
    // back, so what a run repeats is skipped, and if it differs the output is not whole.
    kReplace,
  };

  LiveOutput(LogReader& logs, Reruns reruns) : logs_(logs), reruns_(reruns) {}

  // Begins to fetch the run's output, for `printArrived`. A heading is announced before the run's
  // first byte, if it writes any.
  void follow(const Report& run, const std::string& heading = "");
  kj::Promise<void> whenArrived();
  void printArrived();

  // Prints the rest, or of a running container, all there is so far.
  void finish(const Report& run, const std::string& heading = "");

  // The run that is being followed, unless it has been finished.
  [[nodiscard]] Report unfinished() const { return run_->hasExit() ? Report() : run_; }

private:
  struct Position {
    uint64_t bytes = 0;
    uint64_t checksum = 0;

    void advance(std::string_view chunk);
  };

  struct Cursor {
    Position read;       // How far the present run has been read. Never beyond `printed`.
    Position printed;    // How far any run has been printed.
    bool begun = false;  // A chunk has come, so `read` is an offset in the log.
    std::optional<kj::ForkedPromise<void>> reading;  // Kept when `arrived` is set.
    LogChunk arrived;
  };

  bool switchTo(const Report& run, const std::string& heading);
  void rewind();
  void readAhead(wire::Stream stream);
  kj::Promise<LogChunk> readOn(wire::Stream stream, bool follow);
  void finishStream(wire::Stream stream);
  void take(wire::Stream stream, const LogChunk& chunk);
  void print(wire::Stream stream, std::string_view bytes);
  void restartAfterDifference(wire::Stream stream);
  Cursor& cursorOf(wire::Stream stream) { return cursors_.at(static_cast<size_t>(stream)); }

  LogReader& logs_;
  Reruns reruns_;
  Report run_;
  std::string heading_;
  std::array<Cursor, 2> cursors_;
};

}  // namespace heddle
