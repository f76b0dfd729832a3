#include "actors/node/container/output.hpp"

#include <algorithm>
#include <utility>

namespace heddle::node {
namespace {

constexpr std::chrono::seconds kAwaitsReaderHoldTime{1};

}  // namespace

void LogCap::enforce(Instant now) {
  while (log_.problem().empty() && log_.bytes() + kLogPartBytes > oldestPart_ + capBytes_) {
    if (waitsForReader(now)) {
      // No event says that the reader has moved on, so look, and less often the longer it is away.
      nextLook_ = now + std::clamp<Instant::duration>((now - readerSeenAt_) / 20,
                                                      std::chrono::milliseconds(5),
                                                      std::chrono::milliseconds(100));
      log_.setPaused(true);
      return;
    }
    log_.dropPartAt(oldestPart_);
    oldestPart_ += kLogPartBytes;
    resume();
  }
  resume();
}

bool LogCap::waitsForReader(Instant now) {
  if (!hasReader_) {
    return false;
  }
  const auto reader = log_.reader();
  if (reader.offset >= oldestPart_ + kLogPartBytes) {
    return false;
  }
  if (std::exchange(readerVisit_, reader.visit) != reader.visit || !paused()) {
    readerSeenAt_ = now;
  }
  // A reader that has gone must not hold the container up for ever. It is told of the gap.
  hasReader_ = now - readerSeenAt_ < kClientPatience;
  return hasReader_;
}

void LogCap::resume() {
  if (std::exchange(nextLook_, kNever) != kNever) {
    log_.setPaused(false);
  }
}

bool Output::update(Instant now) {
  out_.enforce(now);
  err_.enforce(now);
  if (out_.paused() || err_.paused()) {
    lastPause_ = now;
  }
  const bool awaits = now < lastPause_ + kAwaitsReaderHoldTime;
  return std::exchange(awaitsReader_, awaits) != awaits;
}

Instant Output::nextTimer() const {
  return std::min({out_.nextTimer(), err_.nextTimer(),
                   awaitsReader_ ? lastPause_ + kAwaitsReaderHoldTime : kNever});
}

void Output::drain(Instant now) {
  for (LogCap* cap : {&out_, &err_}) {
    cap->log().drain();
    cap->enforce(now);
  }
}

}  // namespace heddle::node
