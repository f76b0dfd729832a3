#include "actors/policy/commands/output_names.hpp"

#include <algorithm>

#include <absl/strings/str_replace.h>

#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"
#include "actors/model/text.hpp"
#include "actors/policy/commands/rows.hpp"

namespace heddle {

OutputName::OutputName(std::string_view pattern, bool hasInputs,
                       const std::vector<std::string>& columns)
    : parts_{{Kind::kText}} {
  if (pattern.size() > kLongestPath) {
    throw Error("the name of an output file is longer than {} bytes; shorten it", kLongestPath);
  }
  for (std::string_view rest = pattern; !rest.empty();) {
    const bool doubled = rest.starts_with("{{") || rest.starts_with("}}");
    if (doubled || rest.front() != '{') {
      parts_.back().text += rest.front();
      rest.remove_prefix(doubled ? 2 : 1);
      continue;
    }
    const size_t close = rest.find('}');
    if (close == rest.npos) {
      throw Error("a brace in '{}' is never closed; for the brace itself, write {{{{", pattern);
    }
    if (parts_.size() > 2 * limits::kPlaceholders) {
      throw Error("the name of an output file may hold at most {} placeholders",
                  limits::kPlaceholders);
    }
    parts_.push_back(placeholder(rest.substr(1, close - 1), hasInputs, columns));
    parts_.push_back({Kind::kText});
    rest.remove_prefix(close + 1);
  }
}

// A column goes first, so that its placeholder means the same here as in the command.
OutputName::Part OutputName::placeholder(std::string_view name, bool hasInputs,
                                         const std::vector<std::string>& columns) {
  if (const auto column = Columns(columns).find(name)) {
    return {.kind = Kind::kColumn, .column = *column};
  }
  if (name == "task" || name == "index") {
    return {Kind::kIndex};
  }
  if (name == "app") {
    return {Kind::kApp};
  }
  if (hasInputs && (name.empty() || name == "input")) {
    return {Kind::kInput};
  }
  std::vector<std::string_view> known(columns.begin(), columns.end());
  std::erase(known, "");
  known.insert(known.end(), {"task", "app"});
  if (hasInputs) {
    known.emplace_back("input");
  }
  throw Error("{{{}}} stands for nothing in the name of an output file{}", name,
              suggestion(name, known));
}

std::string OutputName::of(const Task& task) const {
  std::string name;
  for (const Part& part : parts_) {
    switch (part.kind) {
      case Kind::kText: name += part.text; break;
      case Kind::kApp: name += std::to_string(task.app); break;
      case Kind::kIndex: name += std::to_string(task.index); break;
      case Kind::kInput: name += task.input; break;
      case Kind::kColumn: name += task.values.at(part.column); break;
    }
  }
  return name;
}

bool OutputName::usesInput() const {
  return std::ranges::any_of(parts_, [](const Part& part) {
    return part.kind == Kind::kInput || part.kind == Kind::kColumn;
  });
}

std::string OutputName::literally(const std::string& text) {
  return absl::StrReplaceAll(text, {{"{", "{{"}, {"}", "}}"}});
}

}  // namespace heddle
