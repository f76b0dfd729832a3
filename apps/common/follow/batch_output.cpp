#include "apps/common/follow/batch_output.hpp"

#include "actors/model/error.hpp"
#include "actors/model/log_chunks.hpp"
#include "apps/common/follow/live_output.hpp"

namespace heddle {
namespace {

// The most that is read of a running task's stream before the other tasks have their turn.
constexpr uint64_t kBytesPerTurn = 16 * limits::kMib;

size_t slotOf(wire::Stream stream) {
  return static_cast<size_t>(stream);
}

}  // namespace

void BatchOutput::update(wire::AppReport::Reader app) {
  const auto tasks = app.getTasks();
  if ((numbers_.empty() && tasks.getHasGaps()) || tasks.getSkipped() > skipped_) {
    const auto spec = logs_.client().spec(app_);
    numbers_ = TaskNumbers::of(spec->getMaster().getBatch());
    cancelled_ = TaskNumbers::from(spec->getMaster().getBatch().getCancelled());
    skipped_ = tasks.getSkipped();
  }
  if (numbers_.empty()) {
    numbers_ = TaskNumbers(tasks.getFirst(), tasks.getTotal());
  }
  takeResults(app);
  passSkippedTasks();
}

// A cancelled task that is not open, and has no result even after that was seen, will never have
// one.
void BatchOutput::passSkippedTasks() {
  WireClient& client = logs_.client();
  while (cancelled_.contains(next_)) {
    const auto open = client.openTasksFrom(app_, next_);
    const uint64_t firstOpen = open.empty() ? UINT32_MAX : open.front()->getIndex();
    if (firstOpen == next_) {
      return;
    }
    takeResults(*client.status(app_));
    while (next_ < firstOpen && cancelled_.contains(next_)) {
      const auto result = waiting_.upper_bound(next_);
      const uint64_t firstResult = result == waiting_.end() ? UINT32_MAX : result->first;
      moveOnFrom(std::min({cancelled_.firstGapFrom(next_), firstOpen, firstResult}));
    }
  }
}

// Gives the turn to the first task from `number` on, and prints the results that wait from there.
void BatchOutput::moveOnFrom(uint64_t number) {
  next_ = numbers_.firstFrom(number).value_or(UINT32_MAX);
  while (auto entry = waiting_.extract(next_)) {
    print(next_, entry.mapped());
    next_ = numbers_.firstFrom(uint64_t{next_} + 1).value_or(UINT32_MAX);
  }
}

void BatchOutput::takeResults(wire::AppReport::Reader app) {
  for (auto page = results_.nextPage(app); !page.empty(); page = results_.nextPage(app)) {
    takePage(std::move(page));
  }
}

void BatchOutput::takePage(std::vector<TaskReport> results) {
  std::ranges::sort(results, {}, [](const TaskReport& task) { return task->getIndex(); });
  std::erase_if(results, [this](const TaskReport& task) { return finishPartialRun(*task); });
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
bool BatchOutput::finishPartialRun(wire::Task::Reader result) {
  const uint32_t index = result.getIndex();
  if (!partial_.contains(index)) {
    return false;
  }
  PartialRun& partial = partialRunOf(result);
  const Report run = logs_.withSizes(Report(result.getRun()));
  for (const wire::Stream stream : logs_.streams()) {
    const auto take = [&](std::string_view bytes) {
      if (partial.printed) {
        print(index, stream, bytes);
      } else {
        spool(partial.spooled, stream, bytes);
      }
    };
    const auto offset = partial.offsets.at(slotOf(stream));
    if (offset.value_or(0) < bytesWritten(run, stream)) {
      logs_.readToEnd(run, stream, logs_.read(run, stream, offset, false), take);
    }
  }
  std::ranges::replace(midLine_, std::optional(index), std::optional<uint32_t>());
  complete(result, std::move(partial_.extract(index).mapped().spooled));
  return true;
}

// What an earlier run of the task wrote no longer counts.
BatchOutput::PartialRun& BatchOutput::partialRunOf(wire::Task::Reader task) {
  const ContainerId container = ContainerId::of(task.getRun());
  PartialRun& partial = partial_.try_emplace(task.getIndex(), PartialRun{container}).first->second;
  if (partial.container != container) {
    if (partial.printed) {
      logs_.terminal().notice(fmt::format("task {}, run {}:", task.getIndex(), task.getRuns()));
    }
    discard(partial.spooled);
    partial = {container};
  }
  return partial;
}

void BatchOutput::drainPaused() {
  WireClient& client = logs_.client();
  std::map<ContainerId, Report> paused;
  for (const Report& run : client.loop().wait(client.awaitingReader(app_))) {
    paused.emplace(ContainerId::of(*run), run);
  }
  for (auto& [index, partial] : partial_) {
    if (const auto run = paused.extract(partial.container)) {
      spoolMore(partial, run.mapped());
    }
  }
  // A report does not name its task, so that is looked up when a container first pauses.
  for (uint32_t from = next_; !paused.empty();) {
    const auto page = client.openTasksFrom(app_, from);
    if (page.empty()) {
      return;
    }
    for (const TaskReport& task : page) {
      if (task->getState() == wire::TaskState::RUNNING &&
          paused.erase(ContainerId::of(task->getRun())) > 0) {
        spoolMore(partialRunOf(*task), Report(task->getRun()));
      }
    }
    from = page.back()->getIndex() + 1;
  }
}

void BatchOutput::spoolMore(PartialRun& partial, const Report& run) {
  for (const wire::Stream stream : kStreams) {
    auto& offset = partial.offsets.at(slotOf(stream));
    for (const uint64_t end = offset.value_or(0) + kBytesPerTurn; offset.value_or(0) < end;) {
      const auto chunk = logs_.readNow(run, stream, offset);
      if (bytesOf(chunk).empty()) {
        break;
      }
      spool(partial.spooled, stream, bytesOf(chunk));
      offset = chunk->getOffset() + bytesOf(chunk).size();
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
    PartialRun& partial = partialRunOf(*task);
    if (std::exchange(partial.spooled.overdue, true) || task->getIndex() == next_) {
      for (const wire::Stream stream : logs_.streams()) {
        printNewLines(*task, partial, stream);
      }
    }
  }
  printResultsBelow(UINT64_MAX);
}

// A line is held back until it ends. The first open task's is shown once it has stopped growing.
void BatchOutput::printNewLines(wire::Task::Reader task, PartialRun& partial, wire::Stream stream) {
  auto& offset = partial.offsets.at(slotOf(stream));
  size_t& unended = partial.unendedLine.at(slotOf(stream));
  for (uint64_t total = 0; total < kBytesPerTurn;) {
    const auto chunk = logs_.readNow(Report(task.getRun()), stream, offset);
    if (chunk->isNodeAway()) {
      return;
    }
    std::string_view bytes = bytesOf(chunk);
    const bool moreFollows =
        chunk->getOffset() + bytes.size() == endOfLogChunkAt(chunk->getOffset());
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
    partial.printed = true;
    unended = 0;
    total += bytes.size();
  }
}

void BatchOutput::complete(wire::Task::Reader result, Spooled output) {
  output.notice = results_.noticeOf(result);
  waiting_.emplace(result.getIndex(), std::move(output));
  moveOnFrom(next_);
  if (waiting_.empty() && partial_.empty()) {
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
  if (!task.notice.empty()) {
    logs_.terminal().notice(std::exchange(task.notice, {}));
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
