#include "apps/heddle/output/csv.hpp"

#include <algorithm>
#include <array>

#include <csv.h>

#include <absl/strings/ascii.h>

namespace heddle::cli {
namespace {

// Like "mar1", "Sept-2" or "june.2027".
bool looksLikeDate(std::string_view lower) {
  constexpr std::array<std::string_view, 12> kMonths{
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  const std::string_view word =
      lower.substr(0, lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
  return word.size() >= 3 && word.size() < lower.size() &&
         lower.find_first_not_of("0123456789-./, ", word.size()) == std::string_view::npos &&
         std::ranges::any_of(
             kMonths, [word](std::string_view month) { return month.starts_with(word); });
}

bool staysTextInSpreadsheet(std::string_view text) {
  const std::string lower = absl::AsciiStrToLower(std::string(text));
  return lower.empty() || ((absl::ascii_isalpha(lower.front()) || lower.front() == '_') &&
                           lower != "true" && lower != "false" && !looksLikeDate(lower));
}

}  // namespace

std::string csvTextCell(std::string_view text) {
  const std::string marked = (staysTextInSpreadsheet(text) ? "" : "'") + std::string(text);
  std::string cell(csv_write(nullptr, 0, marked.data(), marked.size()), '\0');
  csv_write(cell.data(), cell.size(), marked.data(), marked.size());
  return cell;
}

}  // namespace heddle::cli
