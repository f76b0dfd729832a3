#include "apps/common/follow/live_output.hpp"

#include <algorithm>

#include <zlib.h>

#include <fmt/core.h>

namespace heddle {

void LiveOutput::Position::advance(std::string_view chunk) {
  if (!chunk.empty()) {
    bytes += chunk.size();
    checksum = crc32_z(checksum, asData(chunk).begin(), chunk.size());
  }
}

bool LiveOutput::switchTo(const Report& run, const std::string& heading) {
  const bool isNew = !run_ || ContainerId::of(*run_) != ContainerId::of(*run);
  run_ = run;
  if (!isNew) {
    return false;
  }
  heading_ = heading;
  for (Cursor& cursor : cursors_) {
    cursor = {.printed = reruns_ == Reruns::kAppend ? Position{} : cursor.printed};
  }
  if (std::ranges::any_of(cursors_,
                          [](const Cursor& cursor) { return cursor.printed.bytes > 0; })) {
    rewind();
  }
  return true;
}

void LiveOutput::rewind() {
  InteractiveTerminal& terminal = logs_.terminal();
  for (const wire::Stream stream : logs_.streams()) {
    if (terminal.rewind(logs_.destinationOf(stream))) {
      cursorOf(stream) = {};
    }
  }
}

void LiveOutput::follow(const Report& run, const std::string& heading) {
  if (switchTo(run, heading)) {
    for (const wire::Stream stream : logs_.streams()) {
      readAhead(stream);
    }
  }
}

void LiveOutput::readAhead(wire::Stream stream) {
  Cursor& cursor = cursorOf(stream);
  cursor.reading = readOn(stream, true)
                       .then([&cursor](LogChunk chunk) { cursor.arrived = std::move(chunk); })
                       .fork();
}

kj::Promise<void> LiveOutput::whenArrived() {
  kj::Promise<void> any = kj::NEVER_DONE;
  for (Cursor& cursor : cursors_) {
    if (cursor.reading) {
      any = any.exclusiveJoin(cursor.reading->addBranch());
    }
  }
  return any;
}

void LiveOutput::printArrived() {
  for (const wire::Stream stream : logs_.streams()) {
    if (const LogChunk chunk = std::exchange(cursorOf(stream).arrived, {})) {
      take(stream, chunk);
      readAhead(stream);
    }
  }
}

kj::Promise<LogChunk> LiveOutput::readOn(wire::Stream stream, bool follow) {
  const Cursor& cursor = cursorOf(stream);
  return logs_.read(run_, stream, cursor.begun ? std::optional(cursor.read.bytes) : std::nullopt,
                    follow);
}

void LiveOutput::finish(const Report& run, const std::string& heading) {
  switchTo(logs_.withSizes(run), heading);
  for (Cursor& cursor : cursors_) {
    cursor.reading.reset();
    cursor.arrived = {};
  }
  for (const wire::Stream stream : logs_.streams()) {
    finishStream(stream);
  }
  if (const Exit exit = Exit::from(run->getExit()); exit.succeeded() && !exit.diagnostics.empty()) {
    logs_.terminal().notice(exit.diagnostics);
  }
}

void LiveOutput::finishStream(wire::Stream stream) {
  EventLoop& loop = logs_.client().loop();
  const Cursor& cursor = cursorOf(stream);
  const uint64_t size =
      run_->hasExit() ? bytesWritten(run_, stream) : logs_.sizeSoFar(run_, stream);
  if (size < cursor.printed.bytes && cursor.read.bytes < cursor.printed.bytes) {
    restartAfterDifference(stream);
  }
  while (cursor.read.bytes < size) {
    const auto chunk = loop.wait(readOn(stream, false));
    take(stream, chunk);
    if (bytesOf(chunk).empty() && chunk->getOffset() < size) {
      print(stream, logs_.reportMissing(run_, stream, chunk));
      return;
    }
  }
}

void LiveOutput::take(wire::Stream stream, const LogChunk& chunk) {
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
    restartAfterDifference(stream);
    return;
  }
  bytes.remove_prefix(repeated);
  cursor.read.advance(bytes);
  cursor.printed = cursor.read;
  print(stream, bytes);
}

void LiveOutput::print(wire::Stream stream, std::string_view bytes) {
  if (bytes.empty()) {
    return;
  }
  if (!heading_.empty()) {
    logs_.terminal().notice(std::exchange(heading_, {}));
  }
  logs_.print(stream, bytes);
}

void LiveOutput::restartAfterDifference(wire::Stream stream) {
  InteractiveTerminal& terminal = logs_.terminal();
  Cursor& cursor = cursorOf(stream);
  const bool isResult = logs_.destinationOf(stream) == wire::Stream::OUT ||
                        (terminal.errJoinsOut() && !terminal.outIsTerminal());
  terminal.notice(fmt::format(
      "the task ran again and wrote something else to {}; the run that counts follows, from its "
      "start{}",
      streamName(stream),
      isResult
          ? fmt::format(", and 'heddle logs {}' prints it alone", ContainerId::of(*run_).app.number)
          : ""));
  if (isResult) {
    logs_.markIncomplete();
  }
  cursor.printed = cursor.read = {};
}

}  // namespace heddle
