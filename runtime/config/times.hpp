#pragma once

#include <chrono>
#include <cstdint>
#include <string>

// Points in time as people type them. Each parser throws Error, with an example, on anything else.
namespace heddle {

using TimePoint = std::chrono::system_clock::time_point;

// What a time without a zone means. A server does not know its caller's zone.
enum class BareTimes : uint8_t { kLocal, kRefused };

// "+2h", "22:00" (the next such time), "2027-01-03", "2027-01-03 08:00", or RFC 3339.
TimePoint parseBegin(const std::string& text, BareTimes bare,
                     TimePoint now = std::chrono::system_clock::now());

// "2h" (ago), "08:00" (the last such time), or a date and time as above.
TimePoint parseSince(const std::string& text, BareTimes bare,
                     TimePoint now = std::chrono::system_clock::now());

// Since 1970, and zero for any time before that.
uint64_t millisecondsOf(TimePoint time);

}  // namespace heddle
