#include "apps/common/terminal/table.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "actors/model/text.hpp"

namespace heddle {
namespace {

size_t columnsOf(std::string_view text) {
  return fmt::detail::compute_width(fmt::string_view(text));
}

}  // namespace

std::string table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths;
  std::vector<bool> filled;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    filled.resize(widths.size());
    for (size_t column = 0; column < row.size(); ++column) {
      filled[column] =
          filled[column] || rows.size() == 1 || (&row != &rows.front() && !row[column].empty());
      widths[column] = std::max(widths[column], columnsOf(printable(row[column])));
    }
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      text +=
          filled[column] ? fmt::format("{:<{}}", printable(row[column]), widths[column] + 2) : "";
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace heddle
