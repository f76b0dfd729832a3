#pragma once

#include <array>
#include <map>

#include "actors/model/task_numbers.hpp"
#include "apps/common/follow/log_reader.hpp"
#include "apps/common/follow/result_feed.hpp"
#include "apps/common/spool.hpp"

namespace heddle {

// Prints each task's output whole, in task order. A result that must wait its turn is fetched at
// once into a temporary file, so that it does not depend on its node staying up.
class BatchOutput {
public:
  BatchOutput(LogReader& logs, wire::AppReport::Reader app)
      : logs_(logs), app_(AppId::from(app.getId())), next_(app.getTasks().getFirst()) {}

  // Fetches the results that are new in `app`, and prints those whose turn has come.
  void update(wire::AppReport::Reader app);

  // Fetches some output of the tasks that are paused with a full log, so that they can go on.
  void drainPaused();

  // For `heddle logs -f`: prints, out of turn, what has waited since the last call, and the
  // lines that tasks which were running then have written since.
  void printOverdue();

  // For a batch that is still running: prints what is waiting, and what open tasks have written.
  void flush(const std::vector<TaskReport>& open);

private:
  struct Extent {
    wire::Stream stream;
    uint64_t offset;
    uint64_t size;
  };

  // A task's output that waits in the spool.
  struct Spooled {
    std::vector<Extent> extents{};
    std::string notice{};  // To follow the output.
    bool overdue = false;  // `printOverdue` has seen it, and prints it next time.
  };

  // A run of which some output is fetched before its end. The arrays are by stream.
  struct PartialRun {
    ContainerId container;
    std::array<std::optional<uint64_t>, 2> offsets{};  // Where the next read begins.
    std::array<size_t, 2> unendedLine{};  // The size of its last line, when that was held back.
    Spooled spooled{};
    bool printed = false;  // Some was printed out of turn, so the rest is too.
  };

  void takeResults(wire::AppReport::Reader app);
  void passSkippedTasks();
  void moveOnFrom(uint64_t number);
  void takePage(std::vector<TaskReport> results);
  bool finishPartialRun(wire::Task::Reader result);
  PartialRun& partialRunOf(wire::Task::Reader task);
  void spoolMore(PartialRun& partial, const Report& run);
  void printNewLines(wire::Task::Reader task, PartialRun& partial, wire::Stream stream);
  void complete(wire::Task::Reader result, Spooled output);
  void spool(Spooled& task, wire::Stream stream, std::string_view bytes);
  void discard(Spooled& task);
  void print(uint32_t index, Spooled& task);
  void print(uint32_t index, wire::Stream stream, std::string_view bytes);

  LogReader& logs_;
  AppId app_;
  uint32_t next_;          // The task whose turn it is. All below it are printed.
  TaskNumbers numbers_;    // Of all the tasks. Empty until the first `update`.
  TaskNumbers cancelled_;  // As they were when `skipped_` of them had never been issued.
  uint32_t skipped_ = 0;
  ResultFeed results_{logs_.client(), app_};
  std::map<uint32_t, Spooled> waiting_;  // Results that are whole, and above `next_`.
  std::map<uint32_t, PartialRun> partial_;
  // For each stream, the running task whose printed output ends within a line.
  std::array<std::optional<uint32_t>, 2> midLine_;
  Spool spool_{"early tasks' output"};
};

}  // namespace heddle
