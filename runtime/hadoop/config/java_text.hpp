#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Text as Java's own parsers read it. Each of them first trims it.
namespace heddle::hadoop {

std::string trimmed(std::string_view text);

// Trimmed, and without empty items.
std::vector<std::string> splitList(std::string_view text, const char* separators);

// Long.parseLong: a sign, and digits.
std::optional<int64_t> javaLong(std::string_view text, int base = 10);

// Double.parseDouble: "0.5", ".5f", "5E-1D", "0x1p-1" or "Infinity". NaN is no setting's value, and
// so no number here.
std::optional<double> javaDouble(std::string_view text);

// Boolean.parseBoolean: all but "true", in any case, is false.
bool javaBoolean(std::string_view text);

}  // namespace heddle::hadoop
