#pragma once

#include <ctime>

#include "actors/core/trusted_clock.hpp"
#include "runtime/net/event_loop.hpp"

namespace heddle {

// This machine's wall clock, checked against the time since boot, which counts a suspension too.
class TrustedWallClock {
public:
  TrustedClock::Reading read() {
    const uint64_t wall = wallClockMs();
    const uint64_t sinceBoot = sinceBootMs();
    clock_.advance(sinceBoot - std::exchange(lastReadMs_, sinceBoot), wall);
    return clock_.read(wall);
  }

private:
  static uint64_t sinceBootMs() {
    timespec time{};
    clock_gettime(CLOCK_BOOTTIME, &time);
    return (time.tv_sec * 1000) + (time.tv_nsec / 1'000'000);
  }

  TrustedClock clock_{wallClockMs()};
  uint64_t lastReadMs_ = sinceBootMs();
};

inline std::filesystem::file_time_type fileTimeAt(uint64_t wallMs) {
  return std::chrono::file_clock::from_sys(
      std::chrono::system_clock::time_point(std::chrono::milliseconds(wallMs)));
}

}  // namespace heddle
