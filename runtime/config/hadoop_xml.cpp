// Reading Hadoop's XML files.
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include "runtime/config/hadoop.hpp"

namespace heddle::hadoop {
namespace {

constexpr int kMostExpansions = 20;

std::string trimmed(const std::string& text) {
  return std::string(absl::StripAsciiWhitespace(text));
}

std::string fieldOf(pugi::xml_node property, const char* name) {
  return property.child(name).empty() ? property.attribute(name).value()
                                      : property.child_value(name);
}

}  // namespace

XmlFile::XmlFile(const ConfigFile& file) : name_(file.name) {
  for (size_t at = 0; (at = file.text.find('\n', at)) != std::string::npos; ++at) {
    lineEnds_.push_back(static_cast<ptrdiff_t>(at));
  }
  const auto parsed = document_.load_buffer(file.text.data(), file.text.size(),
                                            pugi::parse_default | pugi::parse_ws_pcdata_single);
  if (!parsed) {
    throw Error("{}: not valid XML: {}", whereAt(parsed.offset), parsed.description());
  }
}

std::string XmlFile::whereAt(ptrdiff_t offset) const {
  return fmt::format("{}:{}", name_,
                     std::ranges::lower_bound(lineEnds_, offset) - lineEnds_.begin() + 1);
}

void Properties::add(const XmlFile& file, std::vector<std::string>& notices) {
  firstFile_ = firstFile_.empty() ? file.name() : firstFile_;
  for (const pugi::xml_node property : file.root().children()) {
    if (property.type() != pugi::node_element) {
      continue;
    }
    const std::string name = trimmed(fieldOf(property, "name"));
    const std::string value = fieldOf(property, "value");
    if (property.name() != std::string_view("property") || name.empty()) {
      notices.push_back(fmt::format("{}: <{}> has no effect; only a <property> with a <name> does",
                                    file.where(property), property.name()));
    } else if (!value.empty()) {
      if (has(name) && entries_[name].value != value) {
        notices.push_back(fmt::format("{}: {} has no effect; it is given again at {}",
                                      entries_[name].where, name, file.where(property)));
      }
      entries_[name] = {value, file.where(property)};
    }
  }
}

std::optional<std::string> Properties::raw(const std::string& key) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) {
    return std::nullopt;
  }
  found->second.read = true;
  std::string value = found->second.value;
  for (int round = 0;; ++round) {
    const size_t open = value.find("${");
    const size_t close = value.find('}', open);
    const auto named = close == std::string::npos
                           ? entries_.end()
                           : entries_.find(value.substr(open + 2, close - open - 2));
    if (named == entries_.end()) {
      return value;
    }
    if (round == kMostExpansions) {
      fail(key, fmt::format("its variables expand more than {} times; one may name itself",
                            kMostExpansions));
    }
    named->second.read = true;
    value.replace(open, close - open + 1, named->second.value);
  }
}

std::string Properties::text(const std::string& key, const std::string& otherwise) {
  return trimmed(raw(key).value_or(otherwise));
}

double Properties::number(const std::string& key, double otherwise) {
  constexpr double kLargest = 1e12;
  const auto value = raw(key);
  if (value && (!absl::SimpleAtod(*value, &otherwise) || std::isnan(otherwise) ||
                std::abs(otherwise) > kLargest)) {
    fail(key, fmt::format("'{}' is not a number; write it like 50 or 12.5", trimmed(*value)));
  }
  return otherwise;
}

int64_t Properties::whole(const std::string& key, int64_t otherwise) {
  const double value = number(key, static_cast<double>(otherwise));
  if (value != std::floor(value)) {
    fail(key, "this must be a whole number");
  }
  return static_cast<int64_t>(value);
}

bool Properties::flag(const std::string& key, bool otherwise) {
  const std::string value = absl::AsciiStrToLower(text(key, otherwise ? "true" : "false"));
  if (value != "true" && value != "false") {
    fail(key, "this must be true or false");
  }
  return value == "true";
}

std::vector<std::string> Properties::under(const std::string& prefix) const {
  std::vector<std::string> rests;
  for (auto entry = entries_.lower_bound(prefix);
       entry != entries_.end() && entry->first.starts_with(prefix); ++entry) {
    rests.push_back(entry->first.substr(prefix.size()));
  }
  return rests;
}

void Properties::fail(const std::string& key, const std::string& problem) const {
  throw Error("{}: {}: {}", has(key) ? entries_.at(key).where : firstFile_, key, problem);
}

void Properties::reportUnread(std::vector<std::string>& notices,
                              const std::function<std::string(const std::string&)>& hint) const {
  for (const auto& [key, entry] : entries_) {
    if (!entry.read) {
      const std::string advice = hint(key);
      notices.push_back(fmt::format("{}: {} has no effect{}", entry.where, key,
                                    advice.empty() ? "" : "; " + advice));
    }
  }
}

}  // namespace heddle::hadoop
