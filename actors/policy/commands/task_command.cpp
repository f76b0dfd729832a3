#include "actors/policy/commands/task_command.hpp"

#include <algorithm>

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "actors/model/owned.hpp"
#include "actors/policy/commands/output_names.hpp"
#include "actors/policy/commands/rows.hpp"

namespace heddle {
namespace {

constexpr const char* kPlaceholder = "{}";

void describeRun(std::vector<std::string>& environment, wire::BatchSpec::Reader batch,
                 wire::Task::Reader task, wire::Resources::Reader size) {
  // One that is given is kept, so that a part of a batch can run again as a part of the whole.
  if (std::ranges::none_of(environment, [](const std::string& entry) {
        return entry.starts_with("HEDDLE_TASK_COUNT=");
      })) {
    environment.push_back(fmt::format("HEDDLE_TASK_COUNT={}", batch.getTasks()));
  }
  environment.push_back(fmt::format("HEDDLE_CORES={}", (size.getMilliCores() + 999) / 1000));
  environment.push_back(fmt::format("HEDDLE_MILLICORES={}", size.getMilliCores()));
  environment.push_back(fmt::format("HEDDLE_MEMORY_MIB={}", size.getMemoryMib()));
  environment.push_back(fmt::format("HEDDLE_TASK_RUN={}", task.getRuns()));
  environment.push_back(fmt::format("HEDDLE_TASK_INDEX={}", task.getIndex()));
}

std::vector<std::string> valuesOfRow(wire::Task::Reader task, size_t columns) {
  auto values = columns > 0 ? decodeRow(view(task.getLine())) : std::vector<std::string>();
  values.resize(columns);  // Any client can upload any line.
  return values;
}

void fillInRow(Command& command, const std::vector<std::string>& names,
               const std::vector<std::string>& values) {
  const Columns columns(names);
  for (std::string& argument : command.arguments) {
    argument = columns.fill(argument, values);
  }
  for (size_t column = 0; column < names.size(); ++column) {
    if (const std::string variable = variableOfColumn(names[column]); !variable.empty()) {
      command.environment.push_back(variable + "=" + values[column]);
    }
  }
}

}  // namespace

size_t countPlaceholders(const Command& command, const std::vector<std::string>& columns) {
  std::vector<size_t> counts(std::max<size_t>(1, columns.size()));
  const Columns known(columns);
  for (std::string argument : command.arguments) {
    if (columns.empty()) {
      counts.front() += absl::StrReplaceAll({{kPlaceholder, ""}}, &argument);
      continue;
    }
    for (const Columns::Piece& piece : known.split(argument)) {
      counts[piece.column.value_or(0)] += piece.column ? 1 : 0;
    }
  }
  return std::ranges::max(counts);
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

void nameOutputFiles(Command& command, wire::BatchSpec::Reader batch, wire::Task::Reader task,
                     uint32_t app) {
  for (std::string* file : {&command.stdoutFile, &command.stderrFile}) {
    if (!file->empty()) {
      const std::vector<std::string> columns = strings(batch.getColumns());
      *file =
          OutputName(*file, batch.getEachLine(), columns)
              .of({app, task.getIndex(), view(task.getLine()), valuesOfRow(task, columns.size())});
    }
  }
}

Command commandForTask(Command command, wire::BatchSpec::Reader batch, wire::Task::Reader task,
                       wire::Container::Reader container) {
  describeRun(command.environment, batch, task, container.getSize());
  const std::vector<std::string> columns = strings(batch.getColumns());
  if (batch.getEachLine()) {
    command.environment.push_back(fmt::format("HEDDLE_TASK_INPUT={}", view(task.getLine())));
  }
  if (!columns.empty()) {
    fillInRow(command, columns, valuesOfRow(task, columns.size()));
  } else if (batch.getEachLine()) {
    command.arguments = withLine(std::move(command.arguments), str(task.getLine()));
  }
  nameOutputFiles(command, batch, task, container.getId().getApp().getNumber());
  return command;
}

}  // namespace heddle
