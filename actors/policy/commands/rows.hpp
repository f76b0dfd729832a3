#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "actors/model/owned.hpp"
#include "schema/model.capnp.h"

// The rows of a table, as the inputs of tasks, and the placeholders that name their columns.
namespace heddle {

// One line of comma-separated values. A value with a comma, a quote or a line break is quoted, and
// within the quotes "", \n, \r and \\ each stand for one character.
std::string encodeRow(const std::vector<std::string>& values);
// It takes any text, and gives at least one value.
std::vector<std::string> decodeRow(std::string_view line);

// A task's values with the names of their columns, in order. Empty unless its input is a row.
std::vector<std::pair<std::string, std::string>> namedValuesOf(wire::Task::Reader task,
                                                               wire::AppSpec::Reader spec);

// HEDDLE_COLUMN_LEARNING_RATE for "Learning rate". Empty for a name with no letter or digit.
std::string variableOfColumn(std::string_view name);

class Columns {
public:
  // A part of an argument.
  struct Piece {
    std::string_view text;         // Of a placeholder, with its braces.
    std::optional<size_t> column;  // Whose value takes its place.
    bool unknown = false;          // It looks like a placeholder, but names no column.
  };

  explicit Columns(const std::vector<std::string>& names);

  // Case does not matter, nor what separates the words of a name.
  [[nodiscard]] std::optional<size_t> find(std::string_view name) const;
  // The pieces point into `argument`. {{name}} gives the plain text {name}.
  [[nodiscard]] std::vector<Piece> split(std::string_view argument) const;
  // In one pass, so that a value is never searched for placeholders.
  [[nodiscard]] std::string fill(std::string_view argument,
                                 const std::vector<std::string>& values) const;

private:
  std::map<std::string, size_t> byName_;  // In lower case.
  std::map<std::string, size_t> byVariable_;
};

}  // namespace heddle
