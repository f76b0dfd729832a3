#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/client/client.hpp"
#include "runtime/client/connection/listings.hpp"
#include "runtime/config/times.hpp"

// Adding up daily totals, as the command line, the HTTP API and the SDK all do it.
namespace heddle {

// A question about usage, as it is typed. What is empty has its default.
struct UsageForm {
  std::string since{};
  std::string until{};
  std::string user{};
  std::string queue{};
  std::vector<std::string> by{};
};

// Throws Error, and names the field after `prefix`, which is "--" for an option.
UsageQuery usageQueryFrom(const UsageForm& form, BareTimes bare, const std::string& prefix,
                          TimePoint now = std::chrono::system_clock::now());

// As Client::usage. Throws Error if the answer would have more than `mostRows`.
UsageReport usageMatching(const AskManager& ask, const UsageQuery& query,
                          size_t mostRows = SIZE_MAX);

// The day in UTC, like "2027-03-14".
std::string usageDayText(TimePoint time);

}  // namespace heddle
