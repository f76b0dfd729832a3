#include "actors/policy/time_bounds.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"
#include "actors/model/text.hpp"
#include "actors/policy/policy.hpp"

namespace heddle {
namespace {

std::string millisecondsText(uint64_t ms) {
  return durationText(std::chrono::milliseconds(std::min(ms, limits::kTimeLimitMs)));
}

}  // namespace

int64_t timeLimitWithin(wire::Queue::Reader queue, int64_t timeLimitMs) {
  const uint64_t most = std::min(queue.getMaxTimeLimitMs(), limits::kTimeLimitMs);
  if (most > 0 && std::cmp_greater(timeLimitMs, most)) {
    throw Error("queue '{}' allows a time limit of at most {} ({}); ask for less",
                queueName(view(queue.getPath())), millisecondsText(most),
                settingName(view(queue.getPath()), "max_time_limit"));
  }
  return timeLimitMs > 0 ? timeLimitMs : static_cast<int64_t>(most);
}

int64_t defaultTimeLimit(wire::Queue::Reader queue, int64_t atLeastMs) {
  const auto usual =
      static_cast<int64_t>(std::min(queue.getDefaultTimeLimitMs(), limits::kTimeLimitMs));
  const int64_t limit = usual > 0 ? std::max(usual, atLeastMs) : 0;
  const int64_t most = timeLimitWithin(queue, 0);
  return most > 0 ? std::min(limit, most) : limit;
}

// A framework may have no way to name its workers' limit, so they last as long as their master may.
int64_t defaultTimeLimitOfWorkers(wire::Queue::Reader queue, wire::AppSpec::Reader spec) {
  const auto own =
      static_cast<int64_t>(std::min(spec.getCommand().getTimeLimitMs(), limits::kTimeLimitMs));
  const bool hasNone =
      own == 0 && (spec.getSkipsDefaultTimeLimit() || spec.getMaster().isManaged());
  return hasNone ? 0 : defaultTimeLimit(queue, own);
}

void requireGraceWithin(wire::Queue::Reader queue, wire::Command::Reader command) {
  if (command.getGraceMs() > queue.getMaxGraceMs()) {
    throw Error("queue '{}' allows a grace of at most {} ({}); ask for less",
                queueName(view(queue.getPath())), millisecondsText(queue.getMaxGraceMs()),
                settingName(view(queue.getPath()), "max_grace"));
  }
}

void requireSoundWarning(wire::Command::Reader command, int64_t timeLimitMs) {
  if (command.getWarnSignal() == 0) {
    return;
  }
  if (command.getWarnSignal() > kHighestSignal || command.getWarnBeforeMs() == 0) {
    throw Error("a warning needs a signal from 1 to {} and a time, like USR1@5m", kHighestSignal);
  }
  if (timeLimitMs == 0) {
    throw Error("a warning comes before a time limit, and there is none; add --time-limit");
  }
  if (std::cmp_greater_equal(command.getWarnBeforeMs(), timeLimitMs)) {
    throw Error(
        "a warning {} before a time limit of {} would come before the start; shorten it, "
        "or give a longer limit",
        millisecondsText(command.getWarnBeforeMs()), millisecondsText(timeLimitMs));
  }
}

uint64_t extraGraceMs(uint64_t graceMs) {
  const auto usual = static_cast<uint64_t>(kUsualGrace.count());
  return std::clamp(graceMs, usual, limits::kTimeLimitMs) - usual;
}

}  // namespace heddle
