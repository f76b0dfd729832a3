#include "apps/common/follow/batch_output.hpp"

#include "actors/model/error.hpp"
#include "apps/common/follow/live_output.hpp"
#include "runtime/node/logs/log_file.hpp"

namespace heddle {
namespace {

// Of one stream of a running task, before the other tasks have their turn.
constexpr uint64_t kBytesPerTurn = 16 * limits::kMib;

size_t slotOf(wire::Stream stream) {
  return static_cast<size_t>(stream);
}

// Tasks that were killed with their application need no line each.
std::string failureOf(wire::Task::Reader task) {
  const Exit exit = Exit::from(task.getRun().getExit());
  if (task.getState() != wire::TaskState::FAILED || exit.reason == wire::ExitReason::KILLED ||
      exit.reason == wire::ExitReason::RELEASED) {
    return "";
  }
  const auto line = view(task.getLine());
  return fmt::format("task {}{} {}", task.getIndex(),
                     line.empty() ? "" : fmt::format(" ({:.200})", line), exit.text());
}

}  // namespace

void BatchOutput::update(wire::AppReport::Reader app) {
  announcesFailures_ = app.getTasks().getTotal() > 1;
  while (resultsTaken_ < resultsOf(app)) {
    const auto page = logs_.client().results(app_, resultsTaken_);
    if (page.empty()) {
      throw Error("the store lacks results of {}; see 'heddle admin inspect'", app_.text());
    }
    resultsTaken_ += page.size();
    takePage(page);
  }
}

void BatchOutput::takePage(std::vector<TaskReport> results) {
  std::ranges::sort(results, {}, [](const TaskReport& task) { return task->getIndex(); });
  std::erase_if(results, [this](const TaskReport& task) { return finishEarlyRun(*task); });
  std::vector<Report> runs;
  runs.reserve(results.size());
  for (const TaskReport& task : results) {
    runs.push_back(logs_.withSizes(Report(task->getRun())));
  }
  size_t whole = 0;  // So many of the results have been fetched.
  Spooled current;
  const auto completeUpTo = [&](size_t end) {
    for (; whole < end; ++whole) {
      complete(*results[whole], std::exchange(current, {}));
    }
  };
  logs_.fetchEnded(runs, [&](size_t run, wire::Stream stream, std::string_view bytes) {
    completeUpTo(run);
    if (results[run]->getIndex() == next_) {
      print(next_, stream, bytes);
    } else {
      spool(current, stream, bytes);
    }
  });
  completeUpTo(results.size());
}

// False if none of this result's output was fetched early.
bool BatchOutput::finishEarlyRun(wire::Task::Reader result) {
  const uint32_t index = result.getIndex();
  if (!early_.contains(index)) {
    return false;
  }
  EarlyRun& early = earlyRunOf(result);
  const Report run = logs_.withSizes(Report(result.getRun()));
  const auto take = [&](wire::Stream stream, std::string_view bytes) {
    if (early.printed) {
      print(index, stream, bytes);
    } else {
      spool(early.spooled, stream, bytes);
    }
  };
  for (const wire::Stream stream : logs_.streams()) {
    for (auto& offset = early.offsets.at(slotOf(stream));
         offset.value_or(0) < bytesWritten(run, stream);) {
      const auto chunk = logs_.client().loop().wait(logs_.read(run, stream, offset, false));
      offset = chunk->getOffset() + bytesOf(chunk).size();
      if (bytesOf(chunk).empty() && *offset < bytesWritten(run, stream)) {
        take(stream, logs_.makeUpFor(run, stream, chunk));
        break;
      }
      take(stream, bytesOf(chunk));
    }
  }
  std::ranges::replace(midLine_, std::optional(index), std::optional<uint32_t>());
  complete(result, std::move(early_.extract(index).mapped().spooled));
  return true;
}

// What an earlier run of the task wrote no longer counts.
BatchOutput::EarlyRun& BatchOutput::earlyRunOf(wire::Task::Reader task) {
  const ContainerId container = ContainerId::of(task.getRun());
  EarlyRun& early = early_.try_emplace(task.getIndex(), EarlyRun{container}).first->second;
  if (early.container != container) {
    if (early.printed) {
      logs_.terminal().notice(fmt::format("task {}, run {}:", task.getIndex(), task.getRuns()));
    }
    discard(early.spooled);
    early = {container};
  }
  return early;
}

void BatchOutput::relievePaused() {
  Client& client = logs_.client();
  std::set<ContainerId> paused;
  for (const Report& run : client.loop().wait(client.awaitingReader(app_))) {
    paused.insert(ContainerId::of(*run));
  }
  const auto open = paused.empty() ? std::vector<TaskReport>() : client.openTasks(app_);
  for (const TaskReport& task : open) {
    if (task->getState() != wire::TaskState::RUNNING ||
        !paused.contains(ContainerId::of(task->getRun()))) {
      continue;
    }
    EarlyRun& early = earlyRunOf(*task);
    for (const wire::Stream stream : kStreams) {
      auto& offset = early.offsets.at(slotOf(stream));
      for (const uint64_t end = offset.value_or(0) + kBytesPerTurn; offset.value_or(0) < end;) {
        const auto chunk = logs_.readNow(Report(task->getRun()), stream, offset);
        if (bytesOf(chunk).empty()) {
          break;
        }
        spool(early.spooled, stream, bytesOf(chunk));
        offset = chunk->getOffset() + bytesOf(chunk).size();
      }
    }
  }
}

void BatchOutput::printOverdue() {
  auto result = waiting_.begin();
  const auto printResultsBelow = [&](uint64_t index) {
    for (; result != waiting_.end() && result->first < index; ++result) {
      if (std::exchange(result->second.overdue, true)) {
        print(result->first, result->second);
      }
    }
  };
  for (const TaskReport& task : logs_.client().openTasks(app_)) {
    printResultsBelow(task->getIndex());
    if (task->getState() != wire::TaskState::RUNNING) {
      continue;
    }
    EarlyRun& early = earlyRunOf(*task);
    if (std::exchange(early.spooled.overdue, true) || task->getIndex() == next_) {
      for (const wire::Stream stream : logs_.streams()) {
        printNewLines(*task, early, stream);
      }
    }
  }
  printResultsBelow(UINT64_MAX);
}

// A line is held back until it ends. The first open task's is shown once it has stopped growing.
void BatchOutput::printNewLines(wire::Task::Reader task, EarlyRun& early, wire::Stream stream) {
  auto& offset = early.offsets.at(slotOf(stream));
  size_t& unended = early.unendedLine.at(slotOf(stream));
  for (uint64_t total = 0; total < kBytesPerTurn;) {
    const auto chunk = logs_.readNow(Report(task.getRun()), stream, offset);
    if (chunk->isNodeAway()) {
      return;
    }
    std::string_view bytes = bytesOf(chunk);
    const bool moreFollows =
        chunk->getOffset() + bytes.size() == LogFile::endOfChunkAt(chunk->getOffset());
    if (const size_t whole = bytes.find_last_of("\r\n") + 1; whole > 0) {
      bytes = bytes.substr(0, whole);
    } else if (!moreFollows &&
               (std::exchange(unended, bytes.size()) != bytes.size() || task.getIndex() != next_)) {
      bytes = {};
    }
    offset = chunk->getOffset() + bytes.size();
    if (bytes.empty()) {
      return;
    }
    print(task.getIndex(), stream, bytes);
    midLine_.at(slotOf(stream)) =
        bytes.back() == '\n' ? std::nullopt : std::optional(task.getIndex());
    early.printed = true;
    unended = 0;
    total += bytes.size();
  }
}

void BatchOutput::complete(wire::Task::Reader result, Spooled output) {
  output.remark = announcesFailures_ ? failureOf(result) : "";
  if (const Exit exit = Exit::from(result.getRun().getExit());
      exit.succeeded() && !exit.diagnostics.empty() && !std::exchange(warnedOfLeftovers_, true)) {
    output.remark = fmt::format("task {}: {}", result.getIndex(), exit.diagnostics);
  }
  waiting_.emplace(result.getIndex(), std::move(output));
  for (; auto entry = waiting_.extract(next_); ++next_) {
    print(next_, entry.mapped());
  }
  if (waiting_.empty() && early_.empty()) {
    spool_.clear();
  }
}

void BatchOutput::spool(Spooled& task, wire::Stream stream, std::string_view bytes) {
  if (task.extents.empty() || task.extents.back().stream != stream ||
      task.extents.back().offset + task.extents.back().size != spool_.size()) {
    task.extents.push_back({stream, spool_.size(), 0});
  }
  spool_.append(bytes);
  task.extents.back().size += bytes.size();
}

void BatchOutput::discard(Spooled& task) {
  for (const Extent& extent : std::exchange(task.extents, {})) {
    spool_.release(extent.offset, extent.size);
  }
}

void BatchOutput::print(uint32_t index, Spooled& task) {
  std::ranges::stable_sort(task.extents, {}, &Extent::stream);
  for (const auto& [stream, start, size] : task.extents) {
    for (uint64_t done = 0; done < size; done += limits::kChunkBytes) {
      print(index, stream, spool_.read(start + done, std::min(limits::kChunkBytes, size - done)));
    }
  }
  discard(task);
  if (!task.remark.empty()) {
    logs_.terminal().notice(std::exchange(task.remark, {}));
  }
}

void BatchOutput::print(uint32_t index, wire::Stream stream, std::string_view bytes) {
  if (auto& other = midLine_.at(slotOf(stream)); !bytes.empty() && other && *other != index) {
    other.reset();
    logs_.print(stream, "\n");
  }
  logs_.print(stream, bytes);
}

void BatchOutput::flush(const std::vector<TaskReport>& open) {
  const auto printWaitingBelow = [&](uint64_t index) {
    while (!waiting_.empty() && waiting_.begin()->first < index) {
      auto entry = waiting_.extract(waiting_.begin());
      print(entry.key(), entry.mapped());
    }
  };
  for (const TaskReport& task : open) {
    printWaitingBelow(task->getIndex());
    if (task->getState() == wire::TaskState::RUNNING && task->getIndex() >= next_ &&
        !waiting_.contains(task->getIndex())) {
      LiveOutput(logs_, LiveOutput::Reruns::kAppend).finish(Report(task->getRun()));
    }
  }
  printWaitingBelow(UINT64_MAX);
}

}  // namespace heddle
