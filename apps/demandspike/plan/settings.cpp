#include "apps/demandspike/plan/settings.hpp"

#include <set>

#include <toml++/toml.h>

#include "apps/demandspike/plan/parsing.hpp"

namespace demandspike {
namespace {

constexpr size_t kLargestScenario = 4 * kMib;

// Ways to shape the load, or to give a body, that exclude each other.
constexpr auto kRivals = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"stages", "rate"},
    {"stages", "duration"},
    {"stages", "requests"},
    {"stages", "concurrency"},
    {"stages", "spike"},
    {"stages", "every"},
    {"concurrency", "rate"},
    {"concurrency", "spike"},
    {"concurrency", "every"},
    {"requests", "duration"},
    {"requests", "spike"},
    {"requests", "every"},
    {"body", "body-file"},
    {"body", "body-size"},
    {"body-file", "body-size"},
});

std::string scalarText(const toml::node& value) {
  if (value.is_string()) {
    return value.as_string()->get();
  }
  if (value.is_integer()) {
    return std::to_string(value.as_integer()->get());
  }
  if (value.is_floating_point()) {
    return fmt::format("{}", value.as_floating_point()->get());
  }
  throw Error("this must be a number, or text in quotes");
}

// As they would be given on the command line.
std::vector<std::string> textsOf(const toml::node& value, const Option& option) {
  std::vector<std::string> texts;
  if (option.value.empty()) {
    if (!value.is_boolean()) {
      throw Error("this must be true or false, without quotes");
    }
    texts.resize(value.as_boolean()->get() ? 1 : 0);
  } else if (value.is_table() && option.name == "header") {
    for (const auto& [name, text] : *value.as_table()) {
      texts.push_back(fmt::format("{}: {}", name.str(), scalarText(text)));
    }
  } else if (value.is_array() && (option.repeats || option.value == "LIST")) {
    for (const toml::node& item : *value.as_array()) {
      texts.push_back(scalarText(item));
    }
    if (!option.repeats) {
      return {fmt::format("{}", fmt::join(texts, ","))};
    }
  } else {
    texts.push_back(scalarText(value));
  }
  return texts;
}

const Option& optionNamed(std::string name, const std::vector<Option>& known) {
  std::ranges::replace(name, '_', '-');
  const auto found = std::ranges::find(known, name, &Option::name);
  if (found == known.end()) {
    std::vector<std::string_view> names(known.size());
    std::ranges::transform(known, names.begin(), &Option::name);
    throw Error("unknown key{}", heddle::suggestion(name, names));
  }
  return *found;
}

Settings readTable(const toml::table& table, const std::vector<Option>& known, const Path& file) {
  static const std::vector<Option> kOfTarget{
      {"url", "URL"},   {"weight", "N"},       {"method", "NAME"},   {"header", "TEXT", "", true},
      {"body", "TEXT"}, {"body-file", "FILE"}, {"body-size", "LIST"}};
  Settings settings;
  std::set<std::string_view> seen;  // TOML refuses a repeated key, but not one in both spellings.
  for (const auto& [key, value] : table) {
    const std::string where =
        fmt::format("{}:{}: {}", file.string(), key.source().begin.line, key.str());
    std::vector<const toml::table*> targets;
    try {
      const Option& option = optionNamed(std::string(key.str()), known);
      if (!seen.insert(option.name).second && !option.repeats) {
        throw Error("this is also given as {}; keep one", option.name);
      }
      if (option.name == "target" && value.is_table()) {
        targets.push_back(value.as_table());
      } else if (option.name == "target" && value.is_array_of_tables()) {
        for (const toml::node& target : *value.as_array()) {
          targets.push_back(target.as_table());
        }
      } else {
        for (std::string& text : textsOf(value, option)) {
          settings.add(option.name, {std::move(text), where, file.parent_path()});
        }
      }
    } catch (const Error& error) {
      throw Error("{}: {}{}", where, error.what(),
                  &known == &kOfTarget ? " (keys of the whole run go above the first table)" : "");
    }
    for (const toml::table* target : targets) {
      if (!settings.targets.emplace_back(readTable(*target, kOfTarget, file)).has("url")) {
        throw Error("{}:{}: this target has no url; add one", file.string(),
                    target->source().begin.line);
      }
    }
  }
  return settings;
}

}  // namespace

Settings Settings::fromFile(const Path& file, Subject subject) {
  const std::string text = heddle::readFile(file, kLargestScenario);
  if (text.find('\0') != std::string::npos) {
    throw Error("{} holds NUL bytes, as UTF-16 does; save it as UTF-8", file.string());
  }
  std::vector<Option> known;
  for (const OptionGroup& group : optionsFor(subject)) {
    known.insert(known.end(), group.options.begin(), group.options.end());
  }
  try {
    return readTable(toml::parse(text), known, file);
  } catch (const toml::parse_error& error) {
    throw Error("{}:{}: not valid TOML: {}", file.string(), error.source().begin.line,
                error.description());
  }
}

void Settings::fallBackOn(const Settings& other) {
  if (!has("target")) {
    targets = other.targets;
  }
  const auto headerName = [](const Given& given) {
    return lowered(splitAt(given.text, ":").front());
  };
  const Settings own = *this;
  for (const auto& [name, values] : other.values_) {
    for (const Given& given : values) {
      const bool overridden =
          name == "header"
              ? std::ranges::count(own.valuesOf(name), headerName(given), headerName) > 0
              : own.has(name) && name != "threshold" && name != "stop-unless";
      const bool rivalled = std::ranges::any_of(kRivals, [&, &key = name](const auto& pair) {
        return (pair.first == key && own.has(pair.second)) ||
               (pair.second == key && own.has(pair.first));
      });
      if (!overridden && !rivalled) {
        add(name, given);
      }
    }
  }
}

void Settings::forbidTogether(std::string_view one, std::string_view other) const {
  if (has(one) && has(other)) {
    throw Error("{} does not go with {}; give one of them", valuesOf(one).front().where,
                valuesOf(other).front().where);
  }
}

void Settings::forbidRivals() const {
  for (const auto& [one, other] : kRivals) {
    forbidTogether(one, other);
  }
}

std::span<const Settings::Given> Settings::valuesOf(std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::span<const Given>() : found->second;
}

}  // namespace demandspike
