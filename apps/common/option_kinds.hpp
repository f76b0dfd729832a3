#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>
#include <absl/strings/numbers.h>

#include "actors/model/error.hpp"

// Options that CLI11 lacks. Each puts its own name before what its parser throws.
namespace heddle {

// `take` is called with the value, and may throw Error.
inline CLI::Option* addSingle(CLI::App& command, const std::string& name,
                              const std::function<void(const std::string&)>& take,
                              const std::string& help) {
  return command.add_option_function<std::string>(
      name,
      [name, take](const std::string& text) {
        try {
          take(text);
        } catch (const Error& error) {
          throw Error("{}{}", name.starts_with('-') ? name + ": " : "", error.what());
        }
      },
      help);
}

// `parse` may throw Error.
template <class Target, class Parse>
CLI::Option* addParsed(CLI::App& command, const std::string& name, Target& target, Parse parse,
                       const std::string& help) {
  return addSingle(
      command, name, [&target, parse](const std::string& text) { target = parse(text); }, help);
}

// Throws Error unless it is a whole number in the range.
inline int64_t parseCount(const std::string& text, int64_t least, int64_t most) {
  int64_t value = 0;
  if (!absl::SimpleAtoi(text, &value) || value < least || value > most) {
    throw Error("'{}' is not a whole number from {} to {}", text, least, most);
  }
  return value;
}

template <class Target>
CLI::Option* addCount(CLI::App& command, const std::string& name, Target& target, int64_t least,
                      int64_t most, const std::string& help) {
  return addParsed(
             command, name, target,
             [least, most](const std::string& text) { return parseCount(text, least, most); }, help)
      ->type_name("N");
}

// `take` is called with each value, and may throw Error. If the help shows the value as
// "NAME=...", each name may have one value.
inline CLI::Option* addEach(CLI::App& command, const std::string& name,
                            const std::function<void(const std::string&)>& take,
                            const std::string& help) {
  return command
      .add_option_function<std::vector<std::string>>(
          name,
          [name, take](const std::vector<std::string>& texts) {
            try {
              std::ranges::for_each(texts, take);
            } catch (const Error& error) {
              throw Error("{}: {}", name, error.what());
            }
          },
          help)
      ->take_all()
      ->allow_extra_args(false);
}

inline CLI::Option* addNames(CLI::App& command, const std::string& name,
                             std::vector<std::string>& target, const std::string& help) {
  return addEach(
             command, name, [&target](const std::string& text) { target.push_back(text); }, help)
      ->delimiter(',')
      ->type_name("NAME");
}

}  // namespace heddle
