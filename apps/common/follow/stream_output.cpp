#include "apps/common/follow/stream_output.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "actors/model/log_chunks.hpp"

namespace heddle {
namespace {

// A longer line is printed in parts, so that output with no line ends cannot fill the memory.
constexpr size_t kLongestStreamedLine = limits::kMib;
// So many chunks are read of a stream before the other tasks have their turn.
constexpr int kStreamedChunksPerTurn = 16;

}  // namespace

void StreamOutput::update(wire::AppReport::Reader app) {
  for (auto page = results_.nextPage(app); !page.empty(); page = results_.nextPage(app)) {
    takeResults(page);
    for (const TaskReport& task : page) {
      if (const std::string notice = results_.noticeOf(*task); !notice.empty()) {
        logs_.terminal().notice(notice);
      }
      runs_.erase(task->getIndex());
    }
  }
}

// Short tasks were never seen running, and many of those are fetched at once.
void StreamOutput::takeResults(const std::vector<TaskReport>& results) {
  std::vector<uint32_t> unseen;
  std::vector<Report> reports;
  for (const TaskReport& task : results) {
    if (task->getRuns() == 1 && !runs_.contains(task->getIndex())) {
      unseen.push_back(task->getIndex());
      reports.push_back(logs_.withSizes(Report(task->getRun())));
    } else {
      finish(task->getIndex(), runOf(*task), Report(task->getRun()));
    }
  }
  Run run;
  uint32_t current = 0;
  logs_.fetchEnded(reports, [&](size_t which, wire::Stream stream, std::string_view bytes) {
    if (unseen[which] != current) {
      endLines(std::exchange(current, unseen[which]), run);
    }
    take(current, run, stream, bytes);
  });
  endLines(current, run);
}

bool StreamOutput::printOpenTasks() {
  bool more = false;
  ContainerId newest = newest_;
  for (const TaskReport& task : logs_.client().openTasks(app_)) {
    Run& run = runOf(*task);
    newest = std::max(newest, run.container);
    if (task->getRun().hasExit()) {
      finish(task->getIndex(), run, Report(task->getRun()));
    } else if (task->getState() == wire::TaskState::RUNNING) {
      more |= printNew(task->getIndex(), run, Report(task->getRun()));
    }
  }
  newestBefore_ = std::exchange(newest_, newest);
  return more;
}

void StreamOutput::flush() {
  for (auto& [task, run] : runs_) {
    endLines(task, run);
  }
}

// First prints what is left of the task's earlier runs.
StreamOutput::Run& StreamOutput::runOf(wire::Task::Reader task) {
  Run& run = runs_[task.getIndex()];
  if (task.getRuns() <= run.number) {
    return run;
  }
  if (run.number > 0 && !run.finished) {
    finish(task.getIndex(), run, logs_.client().endedContainer(run.container));
  }
  if (task.getRuns() > run.number + 1) {
    printMissedRuns(task, run);
  }
  run = {ContainerId::of(task.getRun()), task.getRuns()};
  if (run.number > 1) {
    logs_.terminal().notice(fmt::format("task {}, run {}:", task.getIndex(), run.number));
  }
  return run;
}

// Those that began and ended between two looks.
void StreamOutput::printMissedRuns(wire::Task::Reader task, Run& run) {
  std::vector<Report> missed = runsBetween(task, run, std::max(run.container, newestBefore_));
  if (run.number + missed.size() + 1 < task.getRuns() && run.container < newestBefore_) {
    missed = runsBetween(task, run, run.container);
  }
  for (const Report& report : missed) {
    run = {ContainerId::of(*report), run.number + 1};
    if (run.number > 1) {
      logs_.terminal().notice(fmt::format("task {}, run {}:", task.getIndex(), run.number));
    }
    finish(task.getIndex(), run, report);
  }
}

std::vector<Report> StreamOutput::runsBetween(wire::Task::Reader task, const Run& seen,
                                              ContainerId after) {
  const ContainerId latest = ContainerId::of(task.getRun());
  std::vector<Report> found;
  while (after < latest && seen.number + found.size() + 1 < task.getRuns()) {
    const Message page = logs_.client().call([&](Draft out) {
      auto request = out.initListContainers();
      app_.write(request.initApp());
      request.setEnded(true);
      after.write(request.initAfter());
    });
    if (page->getContainers().size() == 0) {
      break;
    }
    for (const auto report : page->getContainers()) {
      after = ContainerId::of(report);
      if (after < latest && std::cmp_equal(report.getTask(), task.getIndex())) {
        found.emplace_back(report);
      }
    }
  }
  return found;
}

bool StreamOutput::printNew(uint32_t task, Run& run, const Report& report) {
  bool anyMore = false;
  for (const wire::Stream stream : logs_.streams()) {
    auto& offset = run.offsets.at(static_cast<size_t>(stream));
    bool more = true;
    for (int chunks = 0; more && chunks < kStreamedChunksPerTurn; ++chunks) {
      const auto chunk = logs_.readNow(report, stream, offset);
      if (chunk->isNodeAway()) {
        return false;
      }
      offset = chunk->getOffset() + bytesOf(chunk).size();
      more = offset == endOfLogChunkAt(chunk->getOffset());
      take(task, run, stream, bytesOf(chunk));
    }
    anyMore |= more;
  }
  return anyMore;
}

// `ended` is empty if the container's record could not be found.
void StreamOutput::finish(uint32_t task, Run& run, const Report& ended) {
  if (!std::exchange(run.finished, true) && ended) {
    const Report report = logs_.withSizes(ended);
    for (const wire::Stream stream : logs_.streams()) {
      const auto offset = run.offsets.at(static_cast<size_t>(stream));
      if (offset.value_or(0) < bytesWritten(report, stream)) {
        logs_.readToEnd(report, stream, logs_.read(report, stream, offset, false),
                        [&](std::string_view bytes) { take(task, run, stream, bytes); });
      }
    }
  }
  endLines(task, run);
}

void StreamOutput::take(uint32_t task, Run& run, wire::Stream stream, std::string_view bytes) {
  std::string& line = run.unendedLine.at(static_cast<size_t>(stream));
  const std::string label = fmt::format("[{}] ", task);
  std::string labelled;
  while (!bytes.empty()) {
    const size_t end =
        std::min({bytes.find('\n'), bytes.size(), kLongestStreamedLine - line.size()});
    line += bytes.substr(0, end);
    bytes.remove_prefix(end);
    if (!bytes.empty()) {
      labelled.append(label).append(std::exchange(line, {})).push_back('\n');
      bytes.remove_prefix(bytes.front() == '\n' ? 1 : 0);
    }
  }
  if (!labelled.empty()) {
    logs_.print(stream, labelled);
  }
}

void StreamOutput::endLines(uint32_t task, Run& run) {
  for (const wire::Stream stream : kStreams) {
    if (!run.unendedLine.at(static_cast<size_t>(stream)).empty()) {
      take(task, run, stream, "\n");
    }
  }
}

}  // namespace heddle
