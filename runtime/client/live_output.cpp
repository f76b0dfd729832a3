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
    for (const wire::Stream stream : logs_.streams()) {
      cursorOf(stream).pump = pump(stream).eagerlyEvaluate(
          [this](kj::Exception&& why) { fail_->reject(std::move(why)); });
    }
  }
}

kj::Promise<Logs::Chunk> LiveOutput::readOn(wire::Stream stream, bool follow) {
  const Cursor& cursor = cursorOf(stream);
  return logs_.read(run_, stream, cursor.begun ? std::optional(cursor.read.bytes) : std::nullopt,
                    follow);
}

kj::Promise<void> LiveOutput::pump(wire::Stream stream) {
  return readOn(stream, true).then([this, stream](const Logs::Chunk& chunk) {
    take(stream, chunk);
    return pump(stream);
  });
}

void LiveOutput::finish(const Report& run) {
  switchTo(run);
  for (Cursor& cursor : cursors_) {
    cursor.pump = nullptr;
  }
  for (const wire::Stream stream : logs_.streams()) {
    finishStream(stream);
  }
}

void LiveOutput::finishStream(wire::Stream stream) {
  EventLoop& loop = logs_.client().loop();
  const Cursor& cursor = cursorOf(stream);
  uint64_t size = bytesWritten(run_, stream);
  if (!run_->hasExit()) {
    const auto end = loop.wait(logs_.locate(run_, stream, 0, false));
    size = end->isNodeAway() ? UINT64_MAX : end->getOffset();
  }
  if (size < cursor.printed.bytes && cursor.read.bytes < cursor.printed.bytes) {
    startOver(stream);
  }
  while (cursor.read.bytes < size) {
    const auto chunk = loop.wait(readOn(stream, false));
    take(stream, chunk);
    if (bytesOf(chunk).empty() && chunk->getOffset() < size) {
      logs_.print(stream, logs_.makeUpFor(run_, stream, chunk));
      return;
    }
  }
}

void LiveOutput::take(wire::Stream stream, const Logs::Chunk& chunk) {
  Cursor& cursor = cursorOf(stream);
  cursor.begun = true;
  if (chunk->getOffset() > cursor.read.bytes) {
    cursor.read = cursor.printed = {chunk->getOffset()};
  }
  std::string_view bytes = bytesOf(chunk);
  const size_t repeated =
      std::min<uint64_t>(bytes.size(), cursor.printed.bytes - cursor.read.bytes);
  cursor.read.advance(bytes.substr(0, repeated));
  if (cursor.read.bytes < cursor.printed.bytes) {
    return;
  }
  if (cursor.read.checksum != cursor.printed.checksum) {
    startOver(stream);
    return;
  }
  bytes.remove_prefix(repeated);
  cursor.read.advance(bytes);
  cursor.printed = cursor.read;
  logs_.print(stream, bytes);
}

void LiveOutput::startOver(wire::Stream stream) {
  logs_.terminal().notice(std::string("the task ran again and wrote something else to ") +
                          streamName(stream) + "; the run that counts follows, from its start");
  cursorOf(stream).read = cursorOf(stream).printed = {};
}

}  // namespace heddle
