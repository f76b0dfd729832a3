#pragma once

#include "runtime/client/logs.hpp"

namespace heddle {

// Streams one task's or master's output while it runs. Printed bytes cannot be taken back, so if a
// task runs again, what it repeats is checked and skipped; only if it differs is it printed anew.
class LiveOutput {
public:
  explicit LiveOutput(Logs& logs);

  // Prints in the background, whenever the event loop runs.
  void follow(const Report& run);

  // Prints the rest, or of a running container, all there is so far.
  void finish(const Report& run);

  // Broken if background printing fails.
  kj::Promise<void> failed() { return failed_.addBranch(); }

private:
  struct Position {
    uint64_t bytes = 0;
    uint64_t checksum = 0;

    void advance(std::string_view chunk);
  };

  struct Cursor {
    Position read;
    Position printed;
    bool begun = false;
    kj::Promise<void> pump = nullptr;
  };

  bool switchTo(const Report& run);
  kj::Promise<void> pump(wire::Stream stream);
  kj::Promise<Logs::Chunk> readOn(wire::Stream stream, bool follow);
  void finishStream(wire::Stream stream);
  void take(wire::Stream stream, const Logs::Chunk& chunk);
  void startOver(wire::Stream stream);
  Cursor& cursorOf(wire::Stream stream) { return cursors_.at(static_cast<size_t>(stream)); }

  Logs& logs_;
  Report run_;
  kj::Own<kj::PromiseFulfiller<void>> fail_;
  kj::ForkedPromise<void> failed_ = nullptr;
  std::array<Cursor, 2> cursors_;
};

}  // namespace heddle
