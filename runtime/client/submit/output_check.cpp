#include "runtime/client/submit/output_check.hpp"

#include <algorithm>
#include <filesystem>
#include <functional>

#include <absl/hash/hash.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "actors/model/error.hpp"

namespace heddle {
namespace {

// Names that are made only of numbers collide among the first few, if they ever do.
constexpr uint32_t kNumberedNamesChecked = 20'000;
constexpr size_t kLongestPartOfAPath = 255;

bool isForEveryTask(const std::string& pattern) {
  return pattern == "/dev/null" || pattern == "/dev/stdout" || pattern == "/dev/stderr";
}

std::vector<std::string> partsOfPath(const std::string& path) {
  return absl::StrSplit(path, '/');
}

}  // namespace

OutputCheck::OutputCheck(const Command& command, std::string inputName,
                         const std::vector<std::string>& columns)
    : inputName_(std::move(inputName)) {
  if (command.mergesStreams && !command.stderrFile.empty()) {
    throw Error("stderr cannot both join stdout and have a file of its own; keep one");
  }
  const OutputName::Task harmless{.input = "x",
                                  .values = std::vector<std::string>(columns.size(), "x")};
  for (const std::string& pattern : {command.stdoutFile, command.stderrFile}) {
    if (!pattern.empty() && !isForEveryTask(pattern)) {
      const OutputName name(pattern, !inputName_.empty(), columns);
      streams_.push_back({name, name.of(harmless)});
      usesInput_ |= name.usesInput();
    }
  }
}

bool OutputCheck::wantsMore() const {
  return !streams_.empty() && (usesInput_ || added_ < kNumberedNamesChecked);
}

void OutputCheck::add(const OutputName::Task& task, uint32_t line) {
  if (!wantsMore()) {
    return;
  }
  ++added_;
  for (const Stream& stream : streams_) {
    const std::string name = stream.name.of(task);
    std::string problem = problemWith(name, stream);
    if (problem.empty()) {
      problem = claim(name, line == 0 ? task.index : line);
    }
    if (!problem.empty()) {
      throw Error(
          "{}: its output file '{:.200}' {}",
          line == 0 ? fmt::format("task {}", task.index) : fmt::format("{}:{}", inputName_, line),
          name, problem);
    }
  }
}

std::string OutputCheck::problemWith(const std::string& name, const Stream& stream) {
  const auto parts = partsOfPath(name);
  if ((name.starts_with('/') && !stream.plain.starts_with('/')) ||
      (name.find("..") != std::string::npos &&
       std::ranges::count(parts, "..") > std::ranges::count(partsOfPath(stream.plain), ".."))) {
    return "would leave its folder through the input's text; name it by {task}";
  }
  if (parts.back().empty() || parts.back() == "." || parts.back() == "..") {
    return "names a folder; end it with a file's name, like {task}.txt";
  }
  if (name.size() > OutputName::kLongestPath ||
      std::ranges::any_of(
          parts, [](const std::string& part) { return part.size() > kLongestPartOfAPath; })) {
    return "has a longer name than a file can have; name it by {task}";
  }
  return "";
}

// A task may give both of its streams one file, and any tasks may share a folder.
std::string OutputCheck::claim(const std::string& name, uint32_t by) {
  std::string path = std::filesystem::path(name).lexically_normal();
  for (bool asFolder = false;; asFolder = true) {
    const auto [use, isNew] = uses_.try_emplace(
        std::pair(std::hash<std::string>()(path), absl::Hash<std::string>()(path)),
        Use{by, asFolder});
    if (use->second.asFolder != asFolder || (!asFolder && use->second.by != by)) {
      return fmt::format("collides with that of {} {}; put {{task}} in its name",
                         inputName_.empty() ? "task" : "line", use->second.by);
    }
    const size_t slash = path.rfind('/');
    if (!isNew || slash == std::string::npos) {
      return "";
    }
    path.resize(slash);
  }
}

void anchorOutputFiles(Submission& submission) {
  Command& command = submission.command;
  for (std::string* file : {&command.stdoutFile, &command.stderrFile}) {
    if (file->empty() || file->starts_with('/')) {
      continue;
    }
    if (command.directory.empty()) {
      throw Error(
          "'{}' would be deleted with the private folder; give a full path, or a directory to "
          "start in",
          *file);
    }
    if (!submission.files.empty()) {
      const bool isPattern = submission.master == wire::MasterKind::BATCH;
      *file =
          (isPattern ? OutputName::literally(command.directory) : command.directory) + "/" + *file;
    }
  }
}

}  // namespace heddle
