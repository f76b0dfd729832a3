#include "apps/common/follow/log_reader.hpp"

#include <deque>

#include <fmt/core.h>

#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "runtime/client/connection/listings.hpp"

namespace heddle {
namespace {

constexpr size_t kReadsInFlight = 16;
constexpr std::chrono::milliseconds kAwayPause{200};

bool wasRemoved(WireClient& client, const std::string& node) {
  try {
    nodeNamed(client, node);
    return false;
  } catch (const Error& error) {
    return error.code() == ErrorCode::kNotFound;
  }
}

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

// The answer's offset is where the last so many lines begin.
Message locateRequest(const Report& run, wire::Stream stream, uint32_t lastLines,
                      bool follow = false) {
  return logRequest(run, stream, follow, [&](auto wanted) { wanted.setLastLines(lastLines); });
}

}  // namespace

std::span<const wire::Stream> LogReader::streams() const {
  return std::span(kStreams).subspan(options_.stderrOnly ? 1 : 0);
}

int64_t LogReader::usualTries() const {
  return patience_ / kAwayPause;
}

kj::Promise<LogChunk> LogReader::readTrying(const Report& run, wire::Stream stream,
                                            std::optional<uint64_t> offset, bool follow,
                                            int64_t tries) {
  if (!offset && options_.lastLines) {
    return ask(locateRequest(run, stream, *options_.lastLines, follow), tries)
        .then([=, this](const LogChunk& start) {
          return start->isNodeAway() ? start
                                     : readTrying(run, stream, start->getOffset(), follow, tries);
        });
  }
  const uint64_t from = offset.value_or(0);
  const Message request = logRequest(run, stream, follow, [&](auto wanted) {
    wanted.setOffset(from);
    wanted.setAwaited(options_.awaited);
  });
  return ask(request, tries).then([=, this](const LogChunk& chunk) {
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

void LogReader::readToEnd(const Report& run, wire::Stream stream, kj::Promise<LogChunk> first,
                          const Sink& sink) {
  for (LogChunk chunk = client_.loop().wait(std::move(first));;) {
    const uint64_t end = chunk->getOffset() + bytesOf(chunk).size();
    sink(bytesOf(chunk));
    if (end >= bytesWritten(run, stream)) {
      return;
    }
    if (bytesOf(chunk).empty()) {
      sink(reportMissing(run, stream, chunk));
      return;
    }
    chunk = client_.loop().wait(read(run, stream, end, false));
  }
}

uint64_t LogReader::sizeSoFar(const Report& run, wire::Stream stream) {
  const LogChunk end = client_.loop().wait(ask(locateRequest(run, stream, 0), usualTries()));
  return end->isNodeAway() ? UINT64_MAX : end->getOffset();
}

kj::Promise<void> LogReader::showReaderAlive(const AppId& app, ContainerId after) {
  return client_.awaitingReader(app, after).then([this, app](const std::vector<Report>& runs) {
    kj::Promise<void> visits = kj::READY_NOW;
    for (const Report& run : runs) {
      for (const wire::Stream stream : kStreams) {
        visits = visits.then([this, run, stream] {
          const Message visit = logRequest(run, stream, false, [](auto wanted) {
            wanted.setLastLines(0);
            wanted.setAwaited(true);
          });
          return ask(visit, kSingleTry).ignoreResult();
        });
      }
    }
    return runs.empty() ? std::move(visits)
                        : visits.then([this, app, last = ContainerId::of(*runs.back())] {
                            return showReaderAlive(app, last);
                          });
  });
}

Report LogReader::withSizes(const Report& run) {
  const Exit exit = Exit::from(run->getExit());
  if (!run->hasExit() || run->hasUsage() || exit.succeeded() ||
      exit.reason == wire::ExitReason::LAUNCH_FAILED || exit.reason == wire::ExitReason::REVOKED ||
      run->getStdoutBytes() + run->getStderrBytes() > 0) {
    return run;
  }
  const auto sizeOf = [&](wire::Stream stream) {
    const LogChunk end = client_.loop().wait(ask(locateRequest(run, stream, 0), kSingleTry));
    if (end->isNodeAway() && !options_.follow) {
      reportMissing(run, wire::Stream::OUT, end);
    }
    return end->getOffset();
  };
  return run.with([&](auto out) {
    out.setStdoutBytes(sizeOf(wire::Stream::OUT));
    out.setStderrBytes(sizeOf(wire::Stream::ERR));
  });
}

kj::Promise<LogChunk> LogReader::ask(const Message& request, int64_t triesLeft) {
  return client_.bulk().call(request).then(
      [this, request, triesLeft](const Message& reply) -> kj::Promise<LogChunk> {
        const std::string node = str(request->getReadLog().getContainer().getNode());
        if (reply->getLogChunk().isBytes()) {
          givenUpNodes_.erase(node);
        } else if (request->getReadLog().getFollow() ||
                   (triesLeft > 0 && !givenUpNodes_.contains(node))) {
          return client_.loop().after(kAwayPause).then([this, request, triesLeft] {
            return ask(request, triesLeft - 1);
          });
        } else if (triesLeft != kSingleTry) {
          givenUpNodes_.insert(node);
        }
        return LogChunk(reply->getLogChunk());
      });
}

void LogReader::fetchEnded(
    const std::vector<Report>& runs,
    const std::function<void(size_t, wire::Stream, std::string_view)>& sink) {
  struct Fetch {
    size_t run;
    wire::Stream stream;
    kj::Promise<LogChunk> first;
  };
  std::deque<Fetch> fetches;
  const auto finishOldest = [&] {
    Fetch fetch = std::move(fetches.front());
    fetches.pop_front();
    readToEnd(runs[fetch.run], fetch.stream, std::move(fetch.first),
              [&](std::string_view bytes) { sink(fetch.run, fetch.stream, bytes); });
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

std::string LogReader::reportMissing(const Report& run, wire::Stream stream,
                                     const LogChunk& empty) {
  complete_ = false;
  const ContainerId id = ContainerId::of(*run);
  const std::string node = str(run->getContainer().getNode());
  const auto diagnostics = view(run->getExit().getDiagnostics());
  if (!reportedNodes_.insert(node).second) {
    // Once for each node is enough.
  } else if (empty->isNodeAway() && wasRemoved(client_, node)) {
    terminal_.notice(fmt::format(
        "some output is on {}, which has been removed from the cluster; an admin may still find it "
        "on that machine",
        node));
  } else if (empty->isNodeAway()) {
    terminal_.notice(fmt::format(
        "some output is on {}, which cannot be reached; try 'heddle logs {}' when it is back", node,
        id.app.number));
  } else if (run->getOutputUnsaved() ||
             run->getExit().getReason() == wire::ExitReason::OUTPUT_LOST) {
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
  return std::string(tail.substr(startOfLastLines(tail, options_.lastLines.value_or(UINT32_MAX))));
}

}  // namespace heddle
