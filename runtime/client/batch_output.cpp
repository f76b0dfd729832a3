#include "runtime/client/batch_output.hpp"

#include <unistd.h>

#include "actors/model/error.hpp"
#include "runtime/client/live_output.hpp"

namespace heddle {
namespace {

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
  std::vector<Report> runs;
  runs.reserve(results.size());
  for (const TaskReport& task : results) {
    runs.emplace_back(task->getRun());
  }
  size_t whole = 0;  // So many of the results have been fetched.
  Spooled current;
  const auto completeUpTo = [&](size_t end) {
    for (; whole < end; ++whole) {
      current.failure = announcesFailures_ ? failureOf(*results[whole]) : "";
      waiting_.emplace(results[whole]->getIndex(), std::exchange(current, {}));
      printReady();
    }
  };
  logs_.fetchEnded(runs, [&](size_t run, wire::Stream stream, std::string_view bytes) {
    completeUpTo(run);
    if (results[run]->getIndex() == next_) {
      logs_.print(stream, bytes);
    } else {
      spool(current, stream, bytes);
    }
  });
  completeUpTo(results.size());
}

void BatchOutput::spool(Spooled& task, wire::Stream stream, std::string_view bytes) {
  if (spool_.get() < 0) {
    const std::string folder =
        environmentValue("TMPDIR").empty() ? "/tmp" : environmentValue("TMPDIR");
    const std::string action = "keep early tasks' output in " + folder + " (TMPDIR)";
    std::string name = folder + "/heddle-XXXXXX";
    spool_ = Fd(check(mkostemp(name.data(), O_CLOEXEC | O_APPEND), action));
    unlink(name.c_str());
  }
  if (!writeAll(spool_, bytes)) {
    throwSystemError("keep early tasks' output in TMPDIR");
  }
  task.offset = task.sizes[0] + task.sizes[1] == 0 ? spoolBytes_ : task.offset;
  task.sizes.at(static_cast<size_t>(stream)) += bytes.size();
  spoolBytes_ += bytes.size();
}

void BatchOutput::printReady() {
  while (const auto entry = waiting_.extract(next_)) {
    print(entry.mapped());
    ++next_;
  }
  if (waiting_.empty() && spoolBytes_ > 0 && ftruncate(spool_, 0) == 0) {
    spoolBytes_ = 0;
  }
}

void BatchOutput::print(const Spooled& task) {
  uint64_t offset = task.offset;
  for (const wire::Stream stream : kStreams) {
    const uint64_t end = offset + task.sizes.at(static_cast<size_t>(stream));
    for (; offset < end; offset = std::min(end, offset + limits::kChunkBytes)) {
      logs_.print(stream, readAt(spool_, offset, std::min(limits::kChunkBytes, end - offset)));
    }
  }
  if (!task.failure.empty()) {
    logs_.terminal().notice(task.failure);
  }
}

void BatchOutput::flush(const std::vector<TaskReport>& open) {
  const auto printWaitingBelow = [&](uint64_t index) {
    while (!waiting_.empty() && waiting_.begin()->first < index) {
      print(waiting_.extract(waiting_.begin()).mapped());
    }
  };
  for (const TaskReport& task : open) {
    printWaitingBelow(task->getIndex());
    if (task->getState() == wire::TaskState::RUNNING && task->getIndex() >= next_ &&
        !waiting_.contains(task->getIndex())) {
      LiveOutput(logs_).finish(Report(task->getRun()));
    }
  }
  printWaitingBelow(UINT64_MAX);
}

}  // namespace heddle
