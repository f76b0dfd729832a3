#include "runtime/hadoop/config/java_text.hpp"

#include <charconv>
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

namespace heddle::hadoop {

std::string trimmed(std::string_view text) {
  return std::string(absl::StripAsciiWhitespace({text.data(), text.size()}));
}

std::vector<std::string> splitList(std::string_view text, const char* separators) {
  std::vector<std::string> items =
      absl::StrSplit(std::string(text), absl::ByAnyChar(separators), absl::SkipWhitespace());
  for (std::string& item : items) {
    absl::StripAsciiWhitespace(&item);
  }
  return items;
}

std::optional<int64_t> javaLong(std::string_view text, int base) {
  std::string digits = trimmed(text);
  digits.erase(0, digits.starts_with('+') && !digits.starts_with("+-") ? 1 : 0);
  int64_t value = 0;
  const char* last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, value, base);
  return error == std::errc() && end == last ? std::optional(value) : std::nullopt;
}

std::optional<double> javaDouble(std::string_view text) {
  std::string body = trimmed(text);
  const double sign = body.starts_with('-') ? -1 : 1;
  body.erase(0, body.starts_with('-') || body.starts_with('+') ? 1 : 0);
  if (body == "Infinity") {
    return sign * HUGE_VAL;
  }
  absl::AsciiStrToLower(&body);
  if (body.ends_with('f') || body.ends_with('d')) {
    body.pop_back();
  }
  // Abseil would also take "inf", "nan", inner spaces and hexadecimal without an exponent.
  const bool isHex = body.starts_with("0x") && absl::StrContains(body, 'p');
  const bool wellMade =
      body.find_first_of("+-") != 0 &&
      body.find_first_not_of(isHex ? "0123456789abcdef.xp+-" : "0123456789.e+-") == body.npos;
  double value = 0;
  return wellMade && absl::SimpleAtod(body, &value) ? std::optional(sign * value) : std::nullopt;
}

bool javaBoolean(std::string_view text) {
  return absl::EqualsIgnoreCase(trimmed(text), "true");
}

}  // namespace heddle::hadoop
