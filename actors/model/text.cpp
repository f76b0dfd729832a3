#include "actors/model/text.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <kj/encoding.h>

#include "actors/model/limits.hpp"

namespace heddle {

size_t editDistance(std::string_view typed, std::string_view known) {
  std::vector<size_t> row(known.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : typed) {
    size_t diagonal = row[0]++;
    for (size_t column = 1; column < row.size(); ++column) {
      const size_t replace =
          diagonal +
          (absl::ascii_tolower(letter) == absl::ascii_tolower(known[column - 1]) ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replace, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

bool isNearMiss(std::string_view typed, std::string_view known) {
  return editDistance(typed.substr(0, limits::kNameBytes), known) <=
         std::max<size_t>(2, known.size() / 3);
}

std::string printable(std::string_view text) {
  std::string result;
  for (const char32_t point : kj::encodeUtf32(kj::arrayPtr(text.data(), text.size()))) {
    if (point < 0x20 || (point >= 0x7f && point < 0xa0)) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned>(point));
    } else {
      result += kj::decodeUtf32(kj::arrayPtr(&point, 1)).cStr();
    }
  }
  return result;
}

std::string clipped(std::string_view text) {
  return text.size() <= limits::kDiagnosticsBytes
             ? std::string(text)
             : std::string(text.substr(0, limits::kDiagnosticsBytes - 3)) + "...";
}

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string choices(const std::vector<std::string_view>& known) {
  constexpr size_t kMostListed = 30;
  const auto listed = std::span(known).first(std::min(known.size(), kMostListed));
  return fmt::format("; the choices are {}{}", fmt::join(listed, ", "),
                     listed.size() < known.size() ? " and more" : "");
}

std::string suggestion(std::string_view word, const std::vector<std::string_view>& known) {
  word = word.substr(0, limits::kNameBytes);
  const auto nearest =
      std::ranges::min_element(known, {}, [&](auto name) { return editDistance(word, name); });
  if (nearest != known.end() && isNearMiss(word, *nearest)) {
    return fmt::format("; did you mean '{}'?", *nearest);
  }
  return choices(known);
}

bool isPlainName(std::string_view name) {
  return !name.empty() && name.size() <= limits::kNameBytes && absl::ascii_isalnum(name.front()) &&
         std::ranges::all_of(name, [](char c) {
           return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
         });
}

std::string schemeOf(std::string_view url) {
  const size_t colon = url.find(':');
  std::string scheme = absl::AsciiStrToLower(std::string(url.substr(0, colon)));
  const bool valid = colon != url.npos && absl::ascii_isalpha(url.front()) &&
                     std::ranges::all_of(scheme, [](char letter) {
                       return absl::ascii_isalnum(letter) || letter == '+' || letter == '-';
                     });
  return valid ? scheme : "";
}

std::string_view hostOf(std::string_view address) {
  if (const size_t slashes = address.find("://"); slashes != address.npos) {
    address.remove_prefix(slashes + 3);
  }
  return address.starts_with('[') ? address.substr(1, address.find(']') - 1)
                                  : address.substr(0, address.rfind(':'));
}

bool isLoopback(std::string_view address) {
  const auto host = hostOf(address);
  return (host.starts_with("127.") && host.find_first_not_of("0123456789.") == host.npos) ||
         host == "localhost" || host == "::1";
}

size_t startOfLastLines(std::string_view text, size_t lines) {
  size_t start = text.size();
  for (; lines > 0 && start > 0; --lines) {
    start = text.substr(0, start - 1).rfind('\n') + 1;
  }
  return start;
}

std::string bytesText(uint64_t bytes) {
  auto amount = static_cast<double>(bytes);
  const char* unit = "B";
  for (const char* larger : {"KiB", "MiB", "GiB", "TiB"}) {
    if (amount >= 1024) {
      amount /= 1024;
      unit = larger;
    }
  }
  return amount < 100 ? fmt::format("{:.3g} {}", amount, unit)
                      : fmt::format("{:.0f} {}", amount, unit);
}

std::string durationText(std::chrono::milliseconds duration) {
  const int64_t seconds = duration.count() / 1000;
  if (seconds == 0) {
    return fmt::format("{}ms", duration.count());
  }
  if (seconds < 60) {
    return fmt::format("{:.3g}s", static_cast<double>(duration.count()) / 1000);
  }
  if (constexpr int64_t kDay = 86400; seconds % kDay == 0) {
    return fmt::format("{}d", seconds / kDay);
  }
  return seconds < 3600 ? fmt::format("{}m{:02}s", seconds / 60, seconds % 60)
                        : fmt::format("{}h{:02}m", seconds / 3600, seconds / 60 % 60);
}

std::string snakeCase(std::string_view camelCase) {
  std::string name;
  for (const char c : camelCase) {
    if (absl::ascii_isupper(c)) {
      name += '_';
    }
    name += absl::ascii_tolower(c);
  }
  return name;
}

std::string enumerantName(capnp::EnumSchema schema, uint16_t value) {
  const auto enumerants = schema.getEnumerants();
  return value < enumerants.size() ? snakeCase(enumerants[value].getProto().getName().cStr())
                                   : "unknown";
}

}  // namespace heddle
