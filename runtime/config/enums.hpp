#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <absl/strings/match.h>
#include <capnp/schema.h>

#include "actors/model/error.hpp"
#include "actors/model/text.hpp"

// The values of the schema's enums, as people type them.
namespace heddle {

// As `nameOf` gives them, in the order of their values.
template <class Enum>
std::vector<std::string> namesOfEnum() {
  std::vector<std::string> names(capnp::Schema::from<Enum>().getEnumerants().size());
  for (size_t value = 0; value < names.size(); ++value) {
    names[value] = nameOf(static_cast<Enum>(value));
  }
  return names;
}

// In any case. Throws Error, as "there is no state 'x'" if `noun` is "state", with a suggestion.
template <class Enum>
Enum parseEnum(const std::string& word, std::string_view noun) {
  const std::vector<std::string> names = namesOfEnum<Enum>();
  for (size_t value = 0; value < names.size(); ++value) {
    if (absl::EqualsIgnoreCase(names[value], word)) {
      return static_cast<Enum>(value);
    }
  }
  throw Error("there is no {} '{}'{}", noun, clipped(word),
              suggestion(word, {names.begin(), names.end()}));
}

}  // namespace heddle
