#include "runtime/client/live_output.hpp"

#include <zlib.h>

namespace heddle {

void LiveOutput::Position::advance(std::string_view chunk) {
  if (!chunk.empty()) {
    bytes += chunk.size();
    checksum = crc32_z(checksum, asData(chunk).begin(), chunk.size());
  }
}

LiveOutput::LiveOutput(Logs& logs) : logs_(logs) {
  auto failure = kj::newPromiseAndFulfiller<void>();
  fail_ = std::move(failure.fulfiller);
  failed_ = failure.promise.fork();
}

bool LiveOutput::switchTo(const Report& run) {
  const bool isNew = !run_ || ContainerId::of(*run_) != ContainerId::of(*run);
  run_ = run;
  for (Cursor& cursor : cursors_) {
    if (isNew) {
      cursor.pump = nullptr;
      cursor.read = {};
      // A master's next attempt carries on from the last, rather than repeating it.
      cursor.printed = run->getContainer().getHoldsMaster() ? Position{} : cursor.printed;
    }
  }
  return isNew;
}

void LiveOutput::follow(const Report& run) {
  if (switchTo(run)) {
    for (const wire::Stream stream : kStreams) {
      cursorOf(stream).pump = pump(stream).eagerlyEvaluate(
          [this](kj::Exception&& why) { fail_->reject(std::move(why)); });
    }
  }
}

kj::Promise<void> LiveOutput::pump(wire::Stream stream) {
  return logs_.read(run_, stream, cursorOf(stream).read.bytes, true)
      .then([this, stream](const std::optional<std::string>& chunk) {
        take(stream, chunk.value_or(""));
        return pump(stream);
      });
}

void LiveOutput::finish(const Report& run) {
  switchTo(run);
  for (Cursor& cursor : cursors_) {
    cursor.pump = nullptr;
  }
  const bool ended = run->hasExit();
  for (const wire::Stream stream : kStreams) {
    const Cursor& cursor = cursorOf(stream);
    const uint64_t size = ended ? bytesWritten(run, stream) : UINT64_MAX;
    if (size < cursor.printed.bytes && cursor.read.bytes < cursor.printed.bytes) {
      startOver(stream);
    }
    for (bool more = true; more && cursor.read.bytes < size;) {
      const auto chunk =
          logs_.client().loop().wait(logs_.read(run, stream, cursor.read.bytes, false));
      take(stream, chunk.value_or(""));
      more = chunk && (ended ? !chunk->empty() : chunk->size() == limits::kChunkBytes);
      if (!chunk || (ended && !more)) {
        logs_.reportMissing(run, !chunk);
      }
    }
  }
}

void LiveOutput::take(wire::Stream stream, std::string_view chunk) {
  Cursor& cursor = cursorOf(stream);
  const size_t repeated =
      std::min<uint64_t>(chunk.size(), cursor.printed.bytes - cursor.read.bytes);
  cursor.read.advance(chunk.substr(0, repeated));
  if (cursor.read.bytes < cursor.printed.bytes) {
    return;
  }
  if (cursor.read.checksum != cursor.printed.checksum) {
    startOver(stream);
    return;
  }
  chunk.remove_prefix(repeated);
  cursor.read.advance(chunk);
  cursor.printed = cursor.read;
  logs_.terminal().write(stream, chunk);
}

void LiveOutput::startOver(wire::Stream stream) {
  logs_.terminal().notice(std::string("the task ran again and wrote something else to ") +
                          (stream == wire::Stream::OUT ? "stdout" : "stderr") +
                          "; the run that counts follows, from its start");
  cursorOf(stream).read = cursorOf(stream).printed = {};
}

}  // namespace heddle
