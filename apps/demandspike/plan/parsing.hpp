#pragma once

#include <optional>
#include <vector>

#include "apps/demandspike/basics.hpp"

// The small pieces that options are made of. Each parser throws Error, with an example.
namespace demandspike {

inline constexpr double kMostPerSecond = 1e7;

std::string_view trimmed(std::string_view text);
std::string lowered(std::string_view text);

// Trimmed, and with empty parts kept.
std::vector<std::string_view> splitAt(std::string_view text, std::string_view separator);

// Whether a header's list, like "TE, close", has this lower-case token in any case.
bool listsToken(std::string_view list, std::string_view token);

// Takes a decimal number, zero or more, off the front of `text`.
std::optional<double> takeNumber(std::string_view& text);

double parseRate(std::string_view text);                    // "1000", "20k", "30/m"; may be zero
uint64_t parseBytes(std::string_view text, uint64_t most);  // "512", "10K", "1MiB"
uint64_t parseCount(std::string_view text, uint64_t most);  // At least one.
Time parseTime(std::string_view text, Time most);           // Above zero.

}  // namespace demandspike
