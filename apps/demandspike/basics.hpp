#pragma once

#include <chrono>
#include <deque>
#include <set>
#include <span>
#include <string>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "apps/common/utilities.hpp"
#include "runtime/client/sdk.hpp"

namespace demandspike {

using namespace std::chrono_literals;
using heddle::Error;
using heddle::Fd;
using heddle::Path;

// A length of time, or a moment counted from the start of the run.
using Time = std::chrono::nanoseconds;
inline constexpr Time kNever = Time::max();

inline constexpr size_t kKib = 1024;
inline constexpr size_t kMib = 1024 * kKib;

inline double inSeconds(Time time) {
  return std::chrono::duration<double>(time).count();
}

inline int64_t secondOf(Time moment) {
  return std::chrono::floor<std::chrono::seconds>(moment).count();
}

inline Time startOf(int64_t second) {
  return std::chrono::seconds(second);
}

inline std::string timeText(Time time) {
  return heddle::durationText(std::chrono::round<std::chrono::milliseconds>(time));
}

inline Time wallTime() {
  return std::chrono::system_clock::now().time_since_epoch();
}

// The run's time. It is set from the wall clock once, and no later step of that clock moves it.
class Clock {
public:
  explicit Clock(Time wallStart = wallTime())
      : start_(std::chrono::steady_clock::now() + (wallStart - wallTime())) {}

  [[nodiscard]] Time now() const { return std::chrono::steady_clock::now() - start_; }

private:
  std::chrono::steady_clock::time_point start_;
};

// Plans, messages and checkpoints are CBOR, whose strings may hold any bytes here.
inline std::string packed(const nlohmann::json& value) {
  std::string bytes;
  nlohmann::json::to_cbor(value, bytes);
  return bytes;
}

template <class Value>
Value unpacked(std::string_view bytes) {
  return nlohmann::json::from_cbor(bytes).get<Value>();
}

}  // namespace demandspike

template <>
struct nlohmann::adl_serializer<demandspike::Time> {
  static void to_json(json& out, demandspike::Time time) { out = time.count(); }
  static void from_json(const json& in, demandspike::Time& time) {
    time = demandspike::Time(in.get<int64_t>());
  }
};

// Says which fields of a struct travel between processes.
#define DEMANDSPIKE_FIELDS NLOHMANN_DEFINE_TYPE_INTRUSIVE
