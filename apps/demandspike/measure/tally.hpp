#pragma once

#include <array>
#include <map>

#include "apps/demandspike/measure/histogram.hpp"

namespace demandspike {

// How a planned request ended. Each has exactly one, which is why the totals always add up.
enum class Outcome : uint8_t {
  // Ok.
  k2xx,
  k3xx,
  kCompleted,
  // Failed.
  k4xx,
  k5xx,
  kConnect,
  kTls,
  kTimeout,
  kClosed,
  kTruncated,
  kGarbled,
  kOversized,
  kAbandoned,
  kPreempted,
  kLost,
  kCrashed,
  // Dropped.
  kBehind,
  kBacklog,
  kGap,
  kStopped,
};

inline constexpr auto kOutcomeNames = std::to_array<std::string_view>(
    {"2xx",     "3xx",     "completed", "4xx",     "5xx",       "connect",   "tls",
     "timeout", "closed",  "truncated", "garbled", "oversized", "abandoned", "preempted",
     "lost",    "crashed", "behind",    "backlog", "gap",       "stopped"});
static_assert(kOutcomeNames.size() == static_cast<size_t>(Outcome::kStopped) + 1);

inline std::string_view nameOf(Outcome outcome) {
  return kOutcomeNames.at(static_cast<size_t>(outcome));
}

// What happened in a second, or to a worker, a target or the run. A request counts in the second
// in which it was due, however late it ends, except where a field says otherwise.
struct Tally {
  std::array<uint64_t, kOutcomeNames.size()> outcomes{};
  std::map<Outcome, std::string> causes{};  // The first, for each kind of failure.
  Histogram latency{};                      // For containers, the time to start.
  Histogram grant{};
  uint64_t bytesOut = 0;
  uint64_t bytesIn = 0;
  uint64_t resent = 0;
  uint64_t late = 0;  // Left later than the plan allows, because the generator was busy.
  uint64_t held = 0;  // Left late because every allowed connection was busy.
  Time worstLag{};    // The longest delay that the generator caused.

  // These count in the second in which they happened.
  uint64_t begun = 0;
  uint64_t answered = 0;
  uint64_t connections = 0;
  Time lastAnswer{};

  uint64_t& operator[](Outcome outcome) { return outcomes[static_cast<size_t>(outcome)]; }
  uint64_t operator[](Outcome outcome) const { return outcomes[static_cast<size_t>(outcome)]; }

  void count(Outcome outcome, std::string_view cause = {});

  [[nodiscard]] uint64_t ok() const { return sum(Outcome::k2xx, Outcome::kCompleted); }
  [[nodiscard]] uint64_t failed() const { return sum(Outcome::k4xx, Outcome::kCrashed); }
  [[nodiscard]] uint64_t dropped() const { return sum(Outcome::kBehind, Outcome::kStopped); }
  [[nodiscard]] uint64_t sent() const { return ok() + failed(); }
  [[nodiscard]] uint64_t planned() const { return sent() + dropped(); }
  [[nodiscard]] uint64_t sum(Outcome first, Outcome last) const;

  Tally& operator+=(const Tally& other);

  DEMANDSPIKE_FIELDS(Tally, outcomes, causes, latency, grant, bytesOut, bytesIn, resent, late, held,
                     worstLag, begun, answered, connections, lastAnswer)
};

using Seconds = std::map<int64_t, Tally>;

inline double percentOf(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace demandspike
