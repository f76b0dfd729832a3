#include "apps/common/follow/log_reader.hpp"

#include <deque>

#include <fmt/core.h>

#include "actors/model/text.hpp"

namespace heddle {
namespace {

constexpr size_t kReadsInFlight = 16;
constexpr std::chrono::milliseconds kAwayPause{200};
constexpr int64_t kOnce = -1;  // A number of tries, after which the node is not given up.

template <class Position>
Message logRequest(const Report& run, wire::Stream stream, bool follow, const Position& position) {
  return Message::build([&](Draft out) {
    auto wanted = out.initReadLog();
    wanted.setContainer(run->getContainer());
    wanted.setStream(stream);
    wanted.setFollow(follow);
    position(wanted);
  });
}

Message locateRequest(const Report& run, wire::Stream stream, uint32_t lastLines,
                      bool follow = false) {
  return logRequest(run, stream, follow, [&](auto wanted) { wanted.setLastLines(lastLines); });
}

}  // namespace

uint64_t bytesWritten(const Report& run, wire::Stream stream) {
  return stream == wire::Stream::OUT ? run->getStdoutBytes() : run->getStderrBytes();
}

std::span<const wire::Stream> Logs::streams() const {
  return std::span(kStreams).subspan(choice_.stderrOnly ? 1 : 0);
}

kj::Promise<Logs::Chunk> Logs::read(const Report& run, wire::Stream stream,
                                    std::optional<uint64_t> offset, bool follow) {
  if (!offset && choice_.lastLines) {
    return locate(run, stream, *choice_.lastLines, follow).then([=, this](const Chunk& start) {
      return start->isNodeAway() ? start : read(run, stream, start->getOffset(), follow);
    });
  }
  return readFrom(run, stream, offset.value_or(0), follow, patience_ / kAwayPause);
}

Logs::Chunk Logs::readNow(const Report& run, wire::Stream stream, std::optional<uint64_t> offset) {
  if (!offset && choice_.lastLines) {
    Chunk start = client_.loop().wait(ask(locateRequest(run, stream, *choice_.lastLines), kOnce));
    if (start->isNodeAway()) {
      return start;
    }
    offset = start->getOffset();
  }
  return client_.loop().wait(readFrom(run, stream, offset.value_or(0), false, kOnce));
}

kj::Promise<Logs::Chunk> Logs::readFrom(const Report& run, wire::Stream stream, uint64_t from,
                                        bool follow, int64_t tries) {
  const Message request = logRequest(run, stream, follow, [&](auto wanted) {
    wanted.setOffset(from);
    wanted.setAwaited(choice_.awaited);
  });
  return ask(request, tries).then([=, this](const Chunk& chunk) {
    if (chunk->getOffset() > from) {
      complete_ = false;
      terminal_.notice(fmt::format("{} of {} from {} was cut here, after the first {}: {}",
                                   bytesText(chunk->getOffset() - from), streamName(stream),
                                   ContainerId::of(*run).text(), bytesText(from),
                                   view(chunk->getRule())));
    }
    return chunk;
  });
}

kj::Promise<Logs::Chunk> Logs::locate(const Report& run, wire::Stream stream, uint32_t lastLines,
                                      bool follow) {
  return ask(locateRequest(run, stream, lastLines, follow), patience_ / kAwayPause);
}

kj::Promise<void> Logs::keepPaused(const AppId& app, ContainerId after) {
  return client_.awaitingReader(app, after).then([this, app](const std::vector<Report>& runs) {
    kj::Promise<void> visits = kj::READY_NOW;
    for (const Report& run : runs) {
      for (const wire::Stream stream : kStreams) {
        visits = visits.then([this, run, stream] {
          const Message visit = logRequest(run, stream, false, [](auto wanted) {
            wanted.setLastLines(0);
            wanted.setAwaited(true);
          });
          return ask(visit, kOnce).ignoreResult();
        });
      }
    }
    return runs.empty() ? std::move(visits)
                        : visits.then([this, app, last = ContainerId::of(*runs.back())] {
                            return keepPaused(app, last);
                          });
  });
}

Report Logs::withSizes(const Report& run) {
  const Exit exit = Exit::from(run->getExit());
  if (!run->hasExit() || run->hasUsage() || exit.succeeded() ||
      exit.reason == wire::ExitReason::LAUNCH_FAILED || exit.reason == wire::ExitReason::REVOKED ||
      run->getStdoutBytes() + run->getStderrBytes() > 0) {
    return run;
  }
  const auto sizeOf = [&](wire::Stream stream) {
    const Chunk end = client_.loop().wait(ask(locateRequest(run, stream, 0), kOnce));
    if (end->isNodeAway() && !choice_.follow) {
      makeUpFor(run, wire::Stream::OUT, end);
    }
    return end->getOffset();
  };
  return run.with([&](auto out) {
    out.setStdoutBytes(sizeOf(wire::Stream::OUT));
    out.setStderrBytes(sizeOf(wire::Stream::ERR));
  });
}

kj::Promise<Logs::Chunk> Logs::ask(const Message& request, int64_t triesLeft) {
  return client_.bulk().call(request).then(
      [this, request, triesLeft](const Message& reply) -> kj::Promise<Chunk> {
        const std::string node = str(request->getReadLog().getContainer().getNode());
        if (reply->getLogChunk().isBytes()) {
          absentNodes_.erase(node);
        } else if (request->getReadLog().getFollow() ||
                   (triesLeft > 0 && !absentNodes_.contains(node))) {
          return client_.loop().after(kAwayPause).then([this, request, triesLeft] {
            return ask(request, triesLeft - 1);
          });
        } else if (triesLeft != kOnce) {
          absentNodes_.insert(node);
        }
        return Chunk(reply->getLogChunk());
      });
}

void Logs::fetchEnded(const std::vector<Report>& runs,
                      const std::function<void(size_t, wire::Stream, std::string_view)>& sink) {
  struct Fetch {
    size_t run;
    wire::Stream stream;
    kj::Promise<Chunk> first;
  };
  std::deque<Fetch> fetches;
  const auto finishOldest = [&] {
    auto [run, stream, next] = std::move(fetches.front());
    fetches.pop_front();
    while (true) {
      const Chunk chunk = client_.loop().wait(std::move(next));
      const uint64_t end = chunk->getOffset() + bytesOf(chunk).size();
      sink(run, stream, bytesOf(chunk));
      if (end >= bytesWritten(runs[run], stream)) {
        return;
      }
      if (bytesOf(chunk).empty()) {
        sink(run, stream, makeUpFor(runs[run], stream, chunk));
        return;
      }
      next = read(runs[run], stream, end, false);
    }
  };
  for (size_t run = 0; run < runs.size(); ++run) {
    for (const wire::Stream stream : streams()) {
      if (fetches.size() == kReadsInFlight) {
        finishOldest();
      }
      if (bytesWritten(runs[run], stream) > 0) {
        fetches.push_back(
            {run, stream, read(runs[run], stream, std::nullopt, false).eagerlyEvaluate(nullptr)});
      }
    }
  }
  while (!fetches.empty()) {
    finishOldest();
  }
}

std::string Logs::makeUpFor(const Report& run, wire::Stream stream, const Chunk& empty) {
  complete_ = false;
  const ContainerId id = ContainerId::of(*run);
  const std::string node = str(run->getContainer().getNode());
  const auto diagnostics = view(run->getExit().getDiagnostics());
  if (!lackingNodes_.insert(node).second) {
    // Once for each node is enough.
  } else if (empty->isNodeAway()) {
    terminal_.notice(fmt::format(
        "some output is on {}, which cannot be reached; try 'heddle logs {}' when it is back", node,
        id.app.number));
  } else if (diagnostics.find(kUnsavedOutput) != std::string_view::npos) {
    terminal_.notice(fmt::format("some output is missing from {}: {}", node, diagnostics));
  } else {
    terminal_.notice(fmt::format("some output has expired or been removed from {}: {}", node,
                                 view(empty->getRule())));
  }
  if (stream != wire::Stream::ERR || !run->hasExit()) {
    return "";
  }
  // A master's report comes from its attempt, which holds no output.
  const Report record = run->getContainer().getHoldsMaster() ? client_.endedContainer(id) : run;
  const auto tail = view(record->getStderrTail());
  if (!tail.empty()) {
    terminal_.notice(
        fmt::format("the manager has kept the last lines of stderr from {}", id.text()));
  }
  return std::string(tail.substr(startOfLastLines(tail, choice_.lastLines.value_or(UINT32_MAX))));
}

}  // namespace heddle
