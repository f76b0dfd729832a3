#pragma once

#include <string>
#include <string_view>

namespace heddle::cli {

// A quoted cell that a spreadsheet keeps as text. What it would take for a formula, a number, a
// date or a truth value gets an apostrophe in front, as does a text that begins with one.
std::string csvTextCell(std::string_view text);

}  // namespace heddle::cli
