#pragma once

#include <functional>
#include <string>
#include <vector>

namespace heddle {

// The places where a command has "{}" inside a longer script, as in sh -c 'gzip {} && echo done'.
// A line is put there as it is, so some lines would become code.
class InlineScripts {
public:
  using NamesFile = std::function<bool(const std::string&)>;

  explicit InlineScripts(
      const std::vector<std::string>& arguments,
      NamesFile namesFile = [](const std::string&) { return false; });

  // What would happen to this line, and the remedy. Empty if it would stay plain text.
  [[nodiscard]] std::string dangerIn(std::string_view line) const;
  // Likewise for a column's value, where "{}" stood for its placeholder.
  [[nodiscard]] std::string dangerIn(std::string_view value, const std::string& placeholder,
                                     const std::string& variable) const;

  struct Place {
    enum class Spaces : uint8_t { kKept, kSeparateArguments, kBreakAWord };

    std::string special;         // Characters that mean something there.
    std::string specialAtStart;  // And those that do so at the start of a word.
    Spaces spaces = Spaces::kKept;
  };

private:
  struct Script {
    std::string program;
    std::string_view safeSpelling;
    std::vector<Place> places;
  };

  [[nodiscard]] std::string culpritIn(std::string_view line, const Place& place) const;

  std::vector<Script> scripts_;
  NamesFile namesFile_;
};

}  // namespace heddle
