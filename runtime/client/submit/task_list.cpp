#include "runtime/client/submit/task_list.hpp"

#include <filesystem>
#include <map>
#include <vector>

#include <unistd.h>

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"
#include "actors/model/task_numbers.hpp"
#include "actors/model/text.hpp"
#include "actors/policy/commands/inline_scripts.hpp"
#include "actors/policy/commands/rows.hpp"
#include "runtime/client/submit/output_check.hpp"
#include "runtime/client/submit/table_reader.hpp"

namespace heddle {
namespace {

InlineScripts::NamesFile fileTestFor(const Command& command, const TaskList& list) {
  return [here = list.filesAreHere,
          folder = std::filesystem::path(command.directory)](const std::string& input) {
    return here && access((folder / input).c_str(), F_OK) == 0;
  };
}

void addTaskInput(Submission::Batch& batch, std::string_view input, uint32_t line) {
  if (input.size() > limits::kLineBytes) {
    throw Error("{}:{}: the {} is longer than the {} bytes that a task can be given",
                batch.inputName, line, batch.columns.empty() ? "line" : "row", limits::kLineBytes);
  }
  appendTaskInput(batch.lines, batch.tasks++, input, line);
  if (batch.lines.size() > limits::kInputBytes) {
    throw Error("{} is larger than {} MiB with the numbers of its lines; split it", batch.inputName,
                limits::kInputBytes / limits::kMib);
  }
}

uint32_t numberOfLatestTask(const Submission::Batch& batch, const TaskNumbers& given) {
  const uint32_t position = batch.tasks - 1;
  if (given.empty()) {
    return batch.firstTask + position;
  }
  if (position >= given.size()) {
    throw Error("{} makes more tasks than there are task numbers", batch.inputName);
  }
  return given.at(position);
}

void readTaskLines(Submission& submission, const TaskList& list, const TaskNumbers& numbers) {
  if (list.text.find('\0') != std::string_view::npos) {
    throw Error("{} holds NUL bytes, as UTF-16 and 'find -print0' do; save it as UTF-8 lines",
                list.name);
  }
  const InlineScripts scripts(submission.command.arguments, fileTestFor(submission.command, list));
  OutputCheck outputs(submission.command, list.name, {});
  std::string_view text = list.text;
  for (uint32_t number = 1; !text.empty(); ++number) {
    const std::string_view line = takeInputLine(text);
    if (line.find_first_not_of(" \t") != std::string_view::npos) {
      addTaskInput(submission.batch, line, number);
      outputs.add({.index = numberOfLatestTask(submission.batch, numbers), .input = line}, number);
      if (const std::string danger = scripts.dangerIn(line); !danger.empty()) {
        throw Error("{}:{}: {}", list.name, number, danger);
      }
    }
  }
}

// The placeholder by which the command names each column that it uses.
std::map<size_t, std::string> placeholdersIn(const Command& command, const TaskList& list,
                                             const TableReader::Row& header) {
  const Columns columns(header.values);
  std::map<size_t, std::string> used;
  for (const std::string& argument : command.arguments) {
    for (const Columns::Piece& piece : columns.split(argument)) {
      if (piece.column) {
        used.emplace(*piece.column, piece.text);
      } else if (piece.unknown) {
        std::vector<std::string_view> known(header.values.begin(), header.values.end());
        std::erase(known, "");
        throw Error("{0}:{1}: {2} names no column (for that text itself, write {{{2}}}){3}",
                    list.name, header.line, piece.text,
                    piece.text == "{}"
                        ? choices(known)
                        : suggestion(piece.text.substr(1, piece.text.size() - 2), known));
      }
    }
  }
  return used;
}

// The arguments with "{}" where one column stands, and plain words for the other columns.
std::vector<std::string> markingColumn(const Command& command, const Columns& columns,
                                       size_t column) {
  std::vector<std::string> marked;
  marked.reserve(command.arguments.size());
  for (const std::string& argument : command.arguments) {
    std::string& text = marked.emplace_back();
    for (const Columns::Piece& piece : columns.split(argument)) {
      if (piece.column) {
        text += *piece.column == column ? "{}" : "x";
      } else {
        text += absl::StrReplaceAll(std::string(piece.text), {{"{}", "x"}});
      }
    }
  }
  return marked;
}

void readTaskRows(Submission& submission, const TaskList& list, const TaskNumbers& numbers) {
  struct UsedColumn {
    size_t column;
    std::string placeholder;
    std::string variable;
    InlineScripts scripts;
  };
  const Command& command = submission.command;
  TableReader table(list.text, list.name);
  const std::vector<std::string>& names = table.header().values;
  submission.batch.columns = names;
  const Columns columns(names);
  const auto placeholders = placeholdersIn(command, list, table.header());
  std::vector<UsedColumn> used;
  used.reserve(placeholders.size());
  for (const auto& [column, placeholder] : placeholders) {
    used.push_back(
        {column, placeholder, variableOfColumn(names[column]),
         InlineScripts(markingColumn(command, columns, column), fileTestFor(command, list))});
  }
  OutputCheck outputs(command, list.name, names);
  for (TableReader::Row row; table.next(row);) {
    const std::string input = encodeRow(row.values);
    addTaskInput(submission.batch, input, row.line);
    outputs.add({.index = numberOfLatestTask(submission.batch, numbers),
                 .input = input,
                 .values = row.values},
                row.line);
    for (const UsedColumn& use : used) {
      const std::string danger =
          use.scripts.dangerIn(row.values[use.column], use.placeholder, use.variable);
      if (!danger.empty()) {
        throw Error("{}:{}: {}", list.name, row.line, danger);
      }
    }
  }
}

void readTaskInputsOf(Submission& submission, const TaskList& list) {
  Submission::Batch& batch = submission.batch;
  batch.tasks = 0;
  batch.lines.clear();
  batch.rows.clear();
  batch.inputName = list.name;
  const bool hasRows = list.form == TaskList::Form::kRows;
  const auto numbers = batch.numbers.empty() ? TaskNumbers() : TaskNumbers::parse(batch.numbers);
  if (hasRows) {
    readTaskRows(submission, list, numbers);
  } else {
    readTaskLines(submission, list, numbers);
  }
  if (batch.tasks == 0) {
    throw Error("{} has no {}, so there is nothing to run", list.name,
                hasRows ? "rows below its header" : "lines");
  }
  if (numbers.size() > batch.tasks) {
    throw Error("{} makes {}, so give as many task numbers, or none", list.name,
                counted(batch.tasks, "task"));
  }
}

void checkNumberedOutputs(const Submission& submission) {
  const Submission::Batch& batch = submission.batch;
  OutputCheck outputs(submission.command, "", {});
  if (!outputs.wantsMore()) {
    return;
  }
  const auto numbers = batch.numbers.empty() ? TaskNumbers(batch.firstTask, batch.tasks)
                                             : TaskNumbers::parse(batch.numbers);
  for (uint32_t position = 0; position < numbers.size() && outputs.wantsMore(); ++position) {
    outputs.add({.index = numbers.at(position)}, 0);
  }
}

}  // namespace

void setTasks(Submission& submission, const TaskList& list) {
  submission.batch.columns.clear();
  if (list.form == TaskList::Form::kArray) {
    parseArray(list.text, submission.batch);
  }
  if (list.form == TaskList::Form::kLines || list.form == TaskList::Form::kRows) {
    readTaskInputsOf(submission, list);
  } else if (submission.master == wire::MasterKind::BATCH) {
    checkNumberedOutputs(submission);
  }
  anchorOutputFiles(submission);
}

bool needsTasksSet(const Submission& submission) {
  const Submission::Batch& batch = submission.batch;
  return !batch.lines.empty() || !batch.rows.empty() || !batch.columns.empty() ||
         !submission.command.stdoutFile.empty() || !submission.command.stderrFile.empty();
}

void parseArray(std::string_view list, Submission::Batch& batch) {
  const size_t percent = list.find('%');
  const TaskNumbers numbers = TaskNumbers::parse(list.substr(0, percent));
  batch.firstTask = numbers.at(0);
  batch.tasks = numbers.size();
  batch.numbers = numbers.hasGaps() ? numbers.text() : "";
  if (percent == std::string_view::npos) {
    return;
  }
  uint32_t atOnce = 0;
  if (!absl::SimpleAtoi(std::string(list.substr(percent + 1)), &atOnce) || atOnce == 0 ||
      atOnce > limits::kTasks) {
    throw Error("'{}' does not say how many tasks run at once; write it like 1-100%4",
                list.substr(percent));
  }
  if (batch.maxRunning != 0 && batch.maxRunning != atOnce) {
    throw Error("{} disagrees with the limit of {} running tasks; keep one", list.substr(percent),
                batch.maxRunning);
  }
  batch.maxRunning = atOnce;
}

void appendTaskInput(std::string& stored, uint32_t position, std::string_view input,
                     uint32_t lineNumber) {
  stored += input;
  if (lineNumber != position + 1) {
    stored += '\0';
    stored += std::to_string(lineNumber);
  }
  stored += '\n';
}

}  // namespace heddle
