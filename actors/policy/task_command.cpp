#include "actors/policy/task_command.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

namespace heddle {
namespace {

constexpr const char* kPlaceholder = "{}";

}  // namespace

size_t countPlaceholders(const Command& command) {
  size_t count = 0;
  for (std::string argument : command.arguments) {
    count += absl::StrReplaceAll({{kPlaceholder, ""}}, &argument);
  }
  return count;
}

std::vector<std::string> withLine(std::vector<std::string> arguments, const std::string& line) {
  int replaced = 0;
  for (std::string& argument : arguments) {
    replaced += absl::StrReplaceAll({{kPlaceholder, line}}, &argument);
  }
  if (replaced == 0) {
    arguments.push_back(line);
  }
  return arguments;
}

Command commandForTask(Command command, uint32_t index, std::optional<std::string_view> line) {
  command.environment.push_back(fmt::format("HEDDLE_TASK_INDEX={}", index));
  if (line) {
    command.environment.push_back(fmt::format("HEDDLE_TASK_INPUT={}", *line));
    command.arguments = withLine(std::move(command.arguments), std::string(*line));
  }
  return command;
}

}  // namespace heddle
