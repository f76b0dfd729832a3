#include "runtime/config/toml_section.hpp"

#include <algorithm>
#include <numeric>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

namespace heddle {
namespace {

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

}  // namespace

toml::table parseToml(std::string_view text, const std::string& file) {
  if (text.find('\0') != std::string_view::npos) {
    throw Error("{} holds zero bytes, as UTF-16 does; save it as UTF-8", file);
  }
  try {
    return toml::parse(text, std::string_view(file));
  } catch (const toml::parse_error& error) {
    throw Error("{}:{}: not valid TOML: {}", file, error.source().begin.line, error.description());
  }
}

std::string suggestion(std::string_view word, const std::vector<std::string_view>& known) {
  const auto nearest =
      std::ranges::min_element(known, {}, [&](auto name) { return editDistance(word, name); });
  if (nearest != known.end() &&
      editDistance(word, *nearest) <= std::max<size_t>(2, nearest->size() / 2)) {
    return fmt::format("; did you mean '{}'?", *nearest);
  }
  return fmt::format("; the choices are {}", fmt::join(known, ", "));
}

void TomlSection::allowOnly(const std::vector<std::string_view>& known) const {
  for (const std::string& key : keys()) {
    if (std::ranges::find(known, key) == known.end()) {
      fail(key, "unknown key" + suggestion(key, known));
    }
  }
}

TomlSection TomlSection::section(std::string_view key) const {
  static const toml::table kEmpty;
  const toml::node* value = find(key);
  if (value != nullptr && !value->is_table()) {
    fail(key, fmt::format("this must be a table; write [{}]", pathTo(key)));
  }
  return {value == nullptr ? kEmpty : *value->as_table(), pathTo(key)};
}

std::vector<std::string> TomlSection::keys() const {
  std::vector<std::string> names;
  for (const auto& [key, value] : *table_) {
    names.emplace_back(key.str());
  }
  return names;
}

void TomlSection::fail(std::string_view key, std::string_view problem) const {
  const toml::node* value = find(key);
  const auto& source = value == nullptr ? table_->source() : value->source();
  throw Error("{}:{}: {}: {}", source.path ? *source.path : "", source.begin.line, pathTo(key),
              problem);
}

std::string TomlSection::pathTo(std::string_view key) const {
  return path_.empty() ? std::string(key) : fmt::format("{}.{}", path_, key);
}

std::string asText(const toml::node& value) {
  if (value.is_number()) {
    return fmt::format("{}", value.value_or(0.0));
  }
  if (!value.is_string()) {
    throw Error("this must be text in quotes");
  }
  return value.as_string()->get();
}

std::vector<std::string> asTexts(const toml::node& value) {
  if (!value.is_array()) {
    throw Error(R"(this must be a list, like ["one", "two"])");
  }
  std::vector<std::string> texts;
  for (const toml::node& item : *value.as_array()) {
    texts.push_back(asText(item));
  }
  return texts;
}

int64_t asCount(const toml::node& value) {
  if (!value.is_integer() || value.as_integer()->get() < 0) {
    throw Error("this must be a whole number, zero or more, without quotes");
  }
  return value.as_integer()->get();
}

bool asFlag(const toml::node& value) {
  if (!value.is_boolean()) {
    throw Error("this must be true or false, without quotes");
  }
  return value.as_boolean()->get();
}

}  // namespace heddle
