#include "actors/policy/commands/rows.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

namespace heddle {
namespace {

bool isBeyondAscii(char letter) {
  return !absl::ascii_isascii(letter);
}

bool looksLikeAColumn(std::string_view text) {
  const auto begins = [](char letter) {
    return absl::ascii_isalpha(letter) || letter == '_' || isBeyondAscii(letter);
  };
  const auto continues = [&](char letter) {
    return begins(letter) || absl::ascii_isdigit(letter) || letter == ' ' || letter == '-' ||
           letter == '.';
  };
  return !text.empty() && begins(text.front()) && text.back() != ' ' &&
         text.find("..") == text.npos && std::ranges::all_of(text, continues);
}

// As in awk's {print NR}, Perl's $seen{key}, Ruby's #{name}, curl's %{size} and git's @{u}.
bool isSyntaxOfAScript(std::string_view before, std::string_view inside) {
  constexpr auto kStatements =
      std::to_array<std::string_view>({"print", "printf", "next", "nextfile", "exit", "getline",
                                       "delete", "break", "continue", "return"});
  if (std::ranges::count(kStatements, inside.substr(0, inside.find(' '))) > 0 ||
      inside.ends_with("--") || before.ends_with('#') || before.ends_with('%') ||
      before.ends_with('@') || before.ends_with("->")) {
    return true;
  }
  while (!before.empty() && absl::ascii_isalnum(before.back())) {
    before.remove_suffix(1);
  }
  return before.ends_with('$');
}

}  // namespace

std::string encodeRow(const std::vector<std::string>& values) {
  std::string line;
  const char* separator = "";
  for (const std::string& value : values) {
    line += std::exchange(separator, ",");
    if (value.find_first_of(",\"\r\n") == std::string::npos) {
      line += value;
    } else {
      line += '"';
      line += absl::StrReplaceAll(value,
                                  {{"\"", "\"\""}, {"\\", "\\\\"}, {"\n", "\\n"}, {"\r", "\\r"}});
      line += '"';
    }
  }
  return line;
}

std::vector<std::string> decodeRow(std::string_view line) {
  std::vector<std::string> values(1);
  bool quoted = false;
  for (size_t at = 0; at < line.size(); ++at) {
    const std::string_view pair = line.substr(at, 2);
    if (quoted && (pair == "\\n" || pair == "\\r")) {
      values.back() += line[++at] == 'n' ? '\n' : '\r';
    } else if (quoted && (pair == "\"\"" || pair == "\\\\")) {
      values.back() += line[++at];
    } else if (line[at] == '"') {
      quoted = !quoted;
    } else if (line[at] == ',' && !quoted) {
      values.emplace_back();
    } else {
      values.back() += line[at];
    }
  }
  return values;
}

std::vector<std::pair<std::string, std::string>> namedValuesOf(wire::Task::Reader task,
                                                               wire::AppSpec::Reader spec) {
  const auto master = spec.getMaster();
  if (!task.hasLine() || !master.isBatch() || master.getBatch().getColumns().size() == 0) {
    return {};
  }
  const auto columns = master.getBatch().getColumns();
  std::vector<std::string> values = decodeRow(view(task.getLine()));
  values.resize(columns.size());
  std::vector<std::pair<std::string, std::string>> named;
  named.reserve(columns.size());
  for (unsigned index = 0; index < columns.size(); ++index) {
    named.emplace_back(str(columns[index]), std::move(values[index]));
  }
  return named;
}

std::string variableOfColumn(std::string_view name) {
  std::string words;
  bool betweenWords = true;
  for (const char letter : name) {
    if (!absl::ascii_isalnum(letter) && !isBeyondAscii(letter)) {
      betweenWords = true;
      continue;
    }
    words += std::exchange(betweenWords, false) ? "_" : "";
    // A shell takes only ASCII in the name of a variable.
    words += isBeyondAscii(letter) ? fmt::format("{:02X}", static_cast<unsigned char>(letter))
                                   : std::string(1, absl::ascii_toupper(letter));
  }
  return words.empty() ? "" : "HEDDLE_COLUMN" + words;
}

Columns::Columns(const std::vector<std::string>& names) {
  for (size_t column = 0; column < names.size(); ++column) {
    byName_.emplace(absl::AsciiStrToLower(names[column]), column);
    byVariable_.emplace(variableOfColumn(names[column]), column);
  }
  byName_.erase("");
  byVariable_.erase("");
}

std::optional<size_t> Columns::find(std::string_view name) const {
  if (const auto same = byName_.find(absl::AsciiStrToLower(std::string(name)));
      same != byName_.end()) {
    return same->second;
  }
  const auto alike = byVariable_.find(looksLikeAColumn(name) ? variableOfColumn(name) : "");
  return alike == byVariable_.end() ? std::nullopt : std::optional(alike->second);
}

std::vector<Columns::Piece> Columns::split(std::string_view argument) const {
  std::vector<Piece> pieces;
  size_t done = 0;
  for (size_t open = argument.find('{'); open != argument.npos;
       open = argument.find('{', open + 1)) {
    const size_t close = argument.find_first_of("{}", open + 1);
    const std::string_view before = argument.substr(done, open - done);
    if (close == argument.npos || argument[close] == '{' || before.ends_with('$') ||
        before.ends_with("$ENV")) {
      continue;
    }
    const std::string_view text = argument.substr(open, close + 1 - open);
    const std::string_view inside = text.substr(1, text.size() - 2);
    const auto column = find(inside);
    if (!column && !inside.empty() && !looksLikeAColumn(inside)) {
      continue;
    }
    if (before.ends_with('{') && argument.substr(close).starts_with("}}")) {
      pieces.push_back({before.substr(0, before.size() - 1), std::nullopt});
      pieces.push_back({text, std::nullopt});
      done = close + 2;
    } else {
      pieces.push_back({before, std::nullopt});
      pieces.push_back({text, column, !column && !isSyntaxOfAScript(before, inside)});
      done = close + 1;
    }
  }
  pieces.push_back({argument.substr(done), std::nullopt});
  return pieces;
}

std::string Columns::fill(std::string_view argument, const std::vector<std::string>& values) const {
  std::string filled;
  for (const Piece& piece : split(argument)) {
    filled += piece.column ? std::string_view(values.at(*piece.column)) : piece.text;
  }
  return filled;
}

}  // namespace heddle
