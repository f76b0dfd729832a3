#pragma once

#include <set>
#include <span>

#include "runtime/client/connection/wire_client.hpp"
#include "apps/common/terminal/interactive_terminal.hpp"

namespace heddle {

struct LogChoice {
  bool follow = false;
  std::optional<uint32_t> task{};
  std::string container{};
  bool stderrOnly = false;  // It then goes to stdout.
  std::optional<uint32_t> lastLines{};
  bool awaited = false;  // The container pauses for this reader.
};

// Fetches containers' output from their nodes, by way of the manager, and says what is missing.
class Logs {
public:
  using Chunk = Owned<wire::LogChunk>;

  // `patience` is how long to wait for a node that is away.
  Logs(Client& client, Terminal& terminal, LogChoice choice, std::chrono::seconds patience)
      : client_(client), terminal_(terminal), choice_(std::move(choice)), patience_(patience) {}

  [[nodiscard]] std::span<const wire::Stream> streams() const;

  // With no offset, from the first line that was chosen. `follow` waits for a node for ever.
  kj::Promise<Chunk> read(const Report& run, wire::Stream stream, std::optional<uint64_t> offset,
                          bool follow);
  // Its offset is where the last so many lines begin.
  kj::Promise<Chunk> locate(const Report& run, wire::Stream stream, uint32_t lastLines,
                            bool follow);

  // Likewise, but it never waits, for more output or for a node that is away.
  Chunk readNow(const Report& run, wire::Stream stream, std::optional<uint64_t> offset);

  // Shows the nodes of the application's paused containers that their reader is still there.
  kj::Promise<void> keepPaused(const AppId& app, ContainerId after = {});

  // With the sizes of its output, which the report of a container that was lost does not have.
  Report withSizes(const Report& run);

  // All that each ended container wrote: stdout, then stderr, in order, with many reads in flight.
  void fetchEnded(const std::vector<Report>& runs,
                  const std::function<void(size_t run, wire::Stream, std::string_view)>& sink);

  // For an empty chunk where there should be more. Says so, and returns what the manager has kept.
  std::string makeUpFor(const Report& run, wire::Stream stream, const Chunk& empty);
  [[nodiscard]] bool complete() const { return complete_; }

  void markIncomplete() { complete_ = false; }

  // Where a container's stream is printed.
  [[nodiscard]] wire::Stream destinationOf(wire::Stream stream) const {
    return choice_.stderrOnly ? wire::Stream::OUT : stream;
  }
  void print(wire::Stream stream, std::string_view bytes) {
    terminal_.write(destinationOf(stream), bytes);
  }

  Client& client() { return client_; }
  Terminal& terminal() { return terminal_; }

private:
  kj::Promise<Chunk> readFrom(const Report& run, wire::Stream stream, uint64_t from, bool follow,
                              int64_t tries);
  kj::Promise<Chunk> ask(const Message& request, int64_t triesLeft);

  Client& client_;
  Terminal& terminal_;
  LogChoice choice_;
  std::chrono::seconds patience_;
  bool complete_ = true;
  std::set<std::string> absentNodes_;
  std::set<std::string> lackingNodes_;
};

uint64_t bytesWritten(const Report& run, wire::Stream stream);

inline std::string_view bytesOf(const Logs::Chunk& chunk) {
  return chunk->isBytes() ? view(chunk->getBytes()) : "";
}

inline const char* streamName(wire::Stream stream) {
  return stream == wire::Stream::OUT ? "stdout" : "stderr";
}

inline constexpr std::array kStreams{wire::Stream::OUT, wire::Stream::ERR};

}  // namespace heddle
