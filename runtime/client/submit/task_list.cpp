#include "runtime/client/submit/task_list.hpp"

#include <absl/strings/numbers.h>

#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"

namespace heddle {

void parseArray(std::string_view range, Submission::Batch& batch) {
  const size_t dash = range.find('-');
  uint64_t last = 0;
  if (dash == std::string_view::npos ||
      !absl::SimpleAtoi(std::string(range.substr(0, dash)), &batch.firstTask) ||
      !absl::SimpleAtoi(std::string(range.substr(dash + 1)), &last) || last < batch.firstTask) {
    throw Error("'{}' is not a range of task numbers; write it like 1-100", range);
  }
  if (last - batch.firstTask >= limits::kTasks) {
    throw Error("'{}' is more than {} tasks; split it", range, limits::kTasks);
  }
  batch.tasks = last - batch.firstTask + 1;
}

void parseLines(std::string_view text, std::string_view name, const InlineScripts& scripts,
                Submission::Batch& batch) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.find('\0') != std::string_view::npos) {
    throw Error("{} holds NUL bytes, as UTF-16 and 'find -print0' do; save it as UTF-8 lines",
                name);
  }
  batch.firstTask = 1;
  batch.tasks = 0;
  for (size_t number = 1; !text.empty(); ++number) {
    if (text.starts_with(kByteOrderMark)) {  // On any line, since files get joined.
      text.remove_prefix(kByteOrderMark.size());
    }
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(std::min<size_t>(text.size(), text.starts_with("\r\n") ? 2 : 1));
    if (line.size() > limits::kLineBytes) {
      throw Error("{}:{}: the line is longer than the {} bytes that a task can be given", name,
                  number, limits::kLineBytes);
    }
    if (line.find_first_not_of(" \t") != std::string_view::npos) {
      if (const std::string danger = scripts.dangerIn(line); !danger.empty()) {
        throw Error("{}:{}: {}", name, number, danger);
      }
      batch.lines.append(line).push_back('\n');
      ++batch.tasks;
    }
  }
  if (batch.tasks == 0) {
    throw Error("{} has no lines, so there is nothing to run", name);
  }
}

}  // namespace heddle
