#pragma once

#include <set>

#include "runtime/client/client.hpp"
#include "runtime/client/terminal.hpp"

namespace heddle {

// Fetches containers' output from their nodes, by way of the manager.
class Logs {
public:
  // `patience` is how long to wait for a node that is away.
  Logs(Client& client, Terminal& terminal, std::chrono::seconds patience)
      : client_(client), terminal_(terminal), patience_(patience) {}

  // Nothing if the node stays away, unless `follow` is set, which waits for ever.
  kj::Promise<std::optional<std::string>> read(const Report& run, wire::Stream stream,
                                               uint64_t offset, bool follow);

  // All that each ended container wrote: stdout, then stderr, in order, with many reads in flight.
  void fetchEnded(const std::vector<Report>& runs,
                  const std::function<void(size_t run, wire::Stream, std::string_view)>& sink);

  // Says, once for each node, that output is missing.
  void reportMissing(const Report& run, bool nodeAway);
  [[nodiscard]] bool complete() const { return incompleteNodes_.empty(); }

  Client& client() { return client_; }
  Terminal& terminal() { return terminal_; }

private:
  kj::Promise<std::optional<std::string>> ask(const Message& request, int64_t triesLeft);

  Client& client_;
  Terminal& terminal_;
  std::chrono::seconds patience_;
  std::set<std::string> absentNodes_;
  std::set<std::string> incompleteNodes_;
};

uint64_t bytesWritten(const Report& run, wire::Stream stream);

inline constexpr std::array kStreams{wire::Stream::OUT, wire::Stream::ERR};

}  // namespace heddle
