#pragma once

#include <optional>
#include <string>
#include <vector>

#include <toml++/toml.h>

#include "actors/model/error.hpp"

namespace heddle {

toml::table parseToml(std::string_view text, const std::string& file);

// The known word nearest to a mistyped one, as "; did you mean 'x'?", or else a list of them all.
std::string suggestion(std::string_view word, const std::vector<std::string_view>& known);

// One table of a TOML file. Every complaint names the file, the line and the key.
class TomlSection {
public:
  TomlSection(const toml::table& table, std::string path)
      : table_(&table), path_(std::move(path)) {}

  // Throws if the table has any other key.
  void allowOnly(const std::vector<std::string_view>& known) const;

  [[nodiscard]] TomlSection section(std::string_view key) const;
  [[nodiscard]] std::vector<std::string> keys() const;
  [[nodiscard]] const toml::node* find(std::string_view key) const { return table_->get(key); }

  // Sets `target` if the key is there. `convert` gets the value, and may throw Error.
  template <class Target, class Convert>
  void read(std::string_view key, Target& target, const Convert& convert) const {
    if (const toml::node* value = find(key)) {
      try {
        target = convert(*value);
      } catch (const Error& error) {
        fail(key, error.what());
      }
    }
  }

  [[noreturn]] void fail(std::string_view key, std::string_view problem) const;

private:
  [[nodiscard]] std::string pathTo(std::string_view key) const;

  const toml::table* table_;
  std::string path_;
};

// Converters for `read`.
std::string asText(const toml::node& value);  // Numbers too, as they were written.
std::vector<std::string> asTexts(const toml::node& value);
int64_t asCount(const toml::node& value);
bool asFlag(const toml::node& value);

}  // namespace heddle
