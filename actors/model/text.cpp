#include "actors/model/text.hpp"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <kj/encoding.h>

#include "actors/model/limits.hpp"

namespace heddle {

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

bool isPlainName(std::string_view name) {
  return !name.empty() && name.size() <= limits::kNameBytes && absl::ascii_isalnum(name.front()) &&
         std::ranges::all_of(name, [](char c) {
           return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
         });
}

std::string enumerantName(capnp::EnumSchema schema, uint16_t value) {
  const auto enumerants = schema.getEnumerants();
  if (value >= enumerants.size()) {
    return "unknown";
  }
  std::string name;
  for (const char c : enumerants[value].getProto().getName()) {
    if (absl::ascii_isupper(c)) {
      name += '_';
    }
    name += absl::ascii_tolower(c);
  }
  return name;
}

}  // namespace heddle
