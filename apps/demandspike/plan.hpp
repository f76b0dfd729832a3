#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace demandspike {

// One schedule for the whole run: request k is due k / rate seconds in, and belongs to worker
// k modulo the number of workers.
struct Plan {
  std::string target;
  double rate = 0;
  std::chrono::milliseconds duration{10'000};
  uint32_t workers = 0;  // Zero: the default.

  [[nodiscard]] uint64_t requests() const;
  [[nodiscard]] uint64_t requestsOf(uint32_t worker) const;

  // The command line that hands this plan to `role`.
  [[nodiscard]] std::vector<std::string> argumentsFor(const std::string& role) const;
};

// Both throw Error.
std::string parseTarget(const std::string& text);
double parseRate(const std::string& text);

// What a worker has done so far. It sends the whole of this each time.
struct Tally {
  uint64_t sent = 0;
  uint64_t ok = 0;
  uint64_t failed = 0;
  uint64_t dropped = 0;  // Due while too many were unanswered.

  static Tally decode(std::string_view text);
  [[nodiscard]] std::string encode() const;
  Tally& operator+=(const Tally& other);
};

}  // namespace demandspike
