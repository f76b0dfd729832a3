#pragma once

#include <map>
#include <span>
#include <vector>

#include "apps/demandspike/basics.hpp"

namespace demandspike {

// What a run loads: a web server, or Heddle itself.
enum class Subject : uint8_t { kHttp, kContainers };

// Something that a flag, or the key of that name in a scenario file, can say.
struct Option {
  std::string_view name;
  std::string_view value;  // Its name in the help. A switch has none.
  std::string_view help;
  bool repeats = false;
};

struct OptionGroup {
  std::string_view title;
  std::vector<Option> options;
};

OptionGroup reportOptions();
std::vector<OptionGroup> optionsFor(Subject subject);

// What the user said, still as text, and where they said it.
class Settings {
public:
  struct Given {
    std::string text;
    std::string where;  // "--rate", or "load.toml:3: rate".
    Path folder{};      // Where relative paths start.

    [[nodiscard]] Path path() const { return text == "-" ? Path(text) : folder / text; }
  };

  // Throws Error.
  static Settings fromFile(const Path& file, Subject subject);

  void add(std::string_view name, Given given) {
    values_[std::string(name)].push_back(std::move(given));
  }

  // Takes what this does not say or rule out from `other`. Thresholds, and headers of other names,
  // add up.
  void fallBackOn(const Settings& other);

  [[nodiscard]] bool has(std::string_view name) const { return values_.contains(name); }

  // Calls `use` with each value. An Error that it throws is made to say where the value came from.
  template <class Use>
  void each(std::string_view name, const Use& use) const {
    for (const Given& given : valuesOf(name)) {
      try {
        use(given);
      } catch (const Error& error) {
        throw Error("{}: {}", given.where, error.what());
      }
    }
  }

  // Sets `target` to `parse(text, limits...)`, if there is a value.
  template <class Value, class Parse, class... Limits>
  void read(std::string_view name, Value& target, const Parse& parse, Limits... limits) const {
    each(name, [&](const Given& given) { target = parse(given.text, limits...); });
  }

  // These throw Error if both are given; or any two that shape the load or a body in different
  // ways.
  void forbidTogether(std::string_view one, std::string_view other) const;
  void forbidRivals() const;

  std::vector<Settings> targets;  // A file's [[target]] tables.

private:
  [[nodiscard]] std::span<const Given> valuesOf(std::string_view name) const;

  std::map<std::string, std::vector<Given>, std::less<>> values_;
};

}  // namespace demandspike
