#include "apps/demandspike/plan/parsing.hpp"

#include <charconv>
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

namespace demandspike {

std::string_view trimmed(std::string_view text) {
  const absl::string_view inner = absl::StripAsciiWhitespace({text.data(), text.size()});
  return {inner.data(), inner.size()};
}

std::string lowered(std::string_view text) {
  return absl::AsciiStrToLower(std::string(text));
}

std::vector<std::string_view> splitAt(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  const absl::string_view whole(text.data(), text.size());
  for (const absl::string_view part : absl::StrSplit(whole, std::string(separator))) {
    parts.push_back(trimmed({part.data(), part.size()}));
  }
  return parts;
}

bool listsToken(std::string_view list, std::string_view token) {
  const auto items = absl::StrSplit(absl::string_view(list.data(), list.size()), ',');
  return std::any_of(items.begin(), items.end(), [&](absl::string_view item) {
    return absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(item), {token.data(), token.size()});
  });
}

std::optional<double> takeNumber(std::string_view& text) {
  text = trimmed(text);
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || !std::isfinite(number) || std::signbit(number)) {
    return std::nullopt;
  }
  text = trimmed({end, text.end()});
  return number;
}

double parseRate(std::string_view text) {
  static const std::map<std::string, double> kUnits{
      {"", 1},    {"/s", 1},        {"k", 1e3},         {"k/s", 1e3},
      {"rps", 1}, {"/m", 1.0 / 60}, {"/min", 1.0 / 60}, {"/h", 1.0 / 3600}};
  std::string_view rest = text;
  const auto number = takeNumber(rest);
  const auto unit = kUnits.find(lowered(rest));
  if (!number || unit == kUnits.end() || *number * unit->second > kMostPerSecond) {
    throw Error("'{}' is not a rate; give up to {:.0f} requests a second, like 500, 20k or 30/m",
                text, kMostPerSecond);
  }
  return *number * unit->second;
}

uint64_t parseBytes(std::string_view text, uint64_t most) {
  std::map<std::string, double> units{{"", 1}, {"b", 1}};
  double scale = 1;
  for (const std::string prefix : {"k", "m", "g"}) {
    units[prefix] = units[prefix + "b"] = units[prefix + "ib"] = scale *= kKib;
  }
  std::string_view rest = text;
  const auto number = takeNumber(rest);
  const auto unit = units.find(lowered(rest));
  if (!number || unit == units.end() || *number * unit->second > static_cast<double>(most)) {
    throw Error("'{}' is not a size of up to {} MiB; write it like 512, 10K or 1M", text,
                most / kMib);
  }
  return std::max<int64_t>(*number > 0 ? 1 : 0, std::llround(*number * unit->second));
}

uint64_t parseCount(std::string_view text, uint64_t most) {
  const std::string_view digits = trimmed(text);
  uint64_t count = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), count);
  if (error != std::errc() || end != digits.end() || count == 0 || count > most) {
    throw Error("'{}' is not a whole number from 1 to {}", text, most);
  }
  return count;
}

Time parseTime(std::string_view text, Time most) {
  const Time time = heddle::parseDuration(text);
  if (time > most) {
    throw Error("'{}' is too long; the limit is {}", text, timeText(most));
  }
  return time;
}

}  // namespace demandspike
