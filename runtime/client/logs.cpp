#include "runtime/client/logs.hpp"

#include <deque>

#include <fmt/core.h>

namespace heddle {
namespace {

constexpr size_t kReadsInFlight = 16;
constexpr std::chrono::milliseconds kAwayPause{200};

}  // namespace

uint64_t bytesWritten(const Report& run, wire::Stream stream) {
  return stream == wire::Stream::OUT ? run->getStdoutBytes() : run->getStderrBytes();
}

kj::Promise<std::optional<std::string>> Logs::read(const Report& run, wire::Stream stream,
                                                   uint64_t offset, bool follow) {
  const Message request = Message::build([&](Draft out) {
    auto wanted = out.initReadLog();
    wanted.setContainer(run->getContainer());
    wanted.setStream(stream);
    wanted.setOffset(offset);
    wanted.setFollow(follow);
  });
  return ask(request, patience_ / kAwayPause);
}

kj::Promise<std::optional<std::string>> Logs::ask(const Message& request, int64_t triesLeft) {
  return client_.bulk().call(request).then(
      [this, request, triesLeft](const Message& reply) -> kj::Promise<std::optional<std::string>> {
        const std::string node = str(request->getReadLog().getContainer().getNode());
        if (reply->getLogChunk().isBytes()) {
          absentNodes_.erase(node);
          return std::optional(std::string(view(reply->getLogChunk().getBytes())));
        }
        if (!request->getReadLog().getFollow() && (triesLeft <= 0 || absentNodes_.contains(node))) {
          absentNodes_.insert(node);
          return std::optional<std::string>();
        }
        return client_.loop().after(kAwayPause).then([this, request, triesLeft] {
          return ask(request, triesLeft - 1);
        });
      });
}

void Logs::fetchEnded(const std::vector<Report>& runs,
                      const std::function<void(size_t, wire::Stream, std::string_view)>& sink) {
  struct Piece {
    size_t run;
    wire::Stream stream;
    size_t size;
    kj::Promise<std::optional<std::string>> bytes;
  };
  std::deque<Piece> pieces;
  const auto finishOldest = [&] {
    Piece piece = std::move(pieces.front());
    pieces.pop_front();
    const auto bytes = client_.loop().wait(std::move(piece.bytes));
    sink(piece.run, piece.stream, bytes.value_or(""));
    if (!bytes || bytes->size() < piece.size) {
      reportMissing(runs[piece.run], !bytes);
    }
  };
  for (size_t run = 0; run < runs.size(); ++run) {
    for (const wire::Stream stream : kStreams) {
      const uint64_t size = bytesWritten(runs[run], stream);
      for (uint64_t offset = 0; offset < size; offset += limits::kChunkBytes) {
        if (pieces.size() == kReadsInFlight) {
          finishOldest();
        }
        pieces.push_back({run, stream, std::min(limits::kChunkBytes, size - offset),
                          read(runs[run], stream, offset, false).eagerlyEvaluate(nullptr)});
      }
    }
  }
  while (!pieces.empty()) {
    finishOldest();
  }
}

void Logs::reportMissing(const Report& run, bool nodeAway) {
  const std::string node = str(run->getContainer().getNode());
  if (!incompleteNodes_.insert(node).second) {
    return;
  }
  const auto diagnostics = view(run->getExit().getDiagnostics());
  terminal_.notice(nodeAway
                       ? fmt::format("some output is on {}, which cannot be reached; try 'heddle "
                                     "logs {}' when it is back",
                                     node, ContainerId::of(*run).app.number)
                       : fmt::format("some output is missing from {}: {}", node,
                                     diagnostics.empty() ? "its log file was removed or cut short"
                                                         : diagnostics));
}

}  // namespace heddle
