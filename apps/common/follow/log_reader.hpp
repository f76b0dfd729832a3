#pragma once

#include <set>
#include <span>

#include "apps/common/terminal/interactive_terminal.hpp"
#include "runtime/client/connection/wire_client.hpp"

namespace heddle {

// Which output to read, and how.
struct LogOptions {
  bool follow = false;                  // Go on until the application ends.
  std::optional<uint32_t> task{};       // Only this task's.
  std::string container{};              // Only this container's.
  bool stderrOnly = false;              // Only stderr, which then goes to stdout.
  std::optional<uint32_t> lastLines{};  // Only so many of each stream.
  bool awaited = false;  // Containers pause rather than drop what this reader has yet to fetch.
  bool stream = false;   // A batch's lines as they come, each labelled with its task.
};

// Fetches containers' output from their nodes, by way of the manager, and says what is missing.
class LogReader {
public:
  using Sink = std::function<void(std::string_view)>;

  // `patience` is how long to wait for a node that is away.
  LogReader(WireClient& client, InteractiveTerminal& terminal, LogOptions options,
            std::chrono::seconds patience)
      : client_(client), terminal_(terminal), options_(std::move(options)), patience_(patience) {}

  [[nodiscard]] std::span<const wire::Stream> streams() const;

  // Reads one chunk. With no offset, it starts at the first line that the options choose. `follow`
  // waits for more output, and for a node for ever.
  kj::Promise<LogChunk> read(const Report& run, wire::Stream stream, std::optional<uint64_t> offset,
                             bool follow) {
    return readTrying(run, stream, offset, follow, usualTries());
  }
  // Like `read`, but it never waits, for more output or for a node that is away.
  LogChunk readNow(const Report& run, wire::Stream stream, std::optional<uint64_t> offset) {
    return client_.loop().wait(readTrying(run, stream, offset, false, kSingleTry));
  }
  // Gives `sink` the chunk of `first`, and then the rest of an ended container's stream.
  void readToEnd(const Report& run, wire::Stream stream, kj::Promise<LogChunk> first,
                 const Sink& sink);
  // The size of a running container's stream. UINT64_MAX if its node is away.
  uint64_t sizeSoFar(const Report& run, wire::Stream stream);

  // Shows the nodes of the application's paused containers that their reader is still there.
  kj::Promise<void> showReaderAlive(const AppId& app, ContainerId after = {});

  // Adds the sizes of the output to a lost container's report, by asking its node.
  Report withSizes(const Report& run);

  // All that each ended container wrote: stdout, then stderr, in order, with many reads in flight.
  void fetchEnded(const std::vector<Report>& runs,
                  const std::function<void(size_t run, wire::Stream, std::string_view)>& sink);

  // Tells the user why a chunk is empty where there should be more. Returns the end of stderr, if
  // the manager has kept that.
  std::string reportMissing(const Report& run, wire::Stream stream, const LogChunk& empty);

  // Whether all the output that was asked for could be had.
  [[nodiscard]] bool complete() const { return complete_; }
  void markIncomplete() { complete_ = false; }

  // Where a container's stream is printed.
  [[nodiscard]] wire::Stream destinationOf(wire::Stream stream) const {
    return options_.stderrOnly ? wire::Stream::OUT : stream;
  }
  void print(wire::Stream stream, std::string_view bytes) {
    terminal_.write(destinationOf(stream), bytes);
  }

  WireClient& client() { return client_; }
  InteractiveTerminal& terminal() { return terminal_; }

private:
  // As a number of tries: a node that is away is neither waited for nor given up.
  static constexpr int64_t kSingleTry = -1;

  [[nodiscard]] int64_t usualTries() const;
  kj::Promise<LogChunk> readTrying(const Report& run, wire::Stream stream,
                                   std::optional<uint64_t> offset, bool follow, int64_t tries);
  kj::Promise<LogChunk> ask(const Message& request, int64_t triesLeft);

  WireClient& client_;
  InteractiveTerminal& terminal_;
  LogOptions options_;
  std::chrono::seconds patience_;
  bool complete_ = true;
  std::set<std::string> givenUpNodes_;   // They stayed away, so they are not waited for again.
  std::set<std::string> reportedNodes_;  // A notice has said that output is missing from them.
};

inline const char* streamName(wire::Stream stream) {
  return stream == wire::Stream::OUT ? "stdout" : "stderr";
}

}  // namespace heddle
