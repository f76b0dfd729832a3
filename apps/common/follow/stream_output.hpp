#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "apps/common/follow/log_reader.hpp"
#include "apps/common/follow/result_feed.hpp"

namespace heddle {

// Prints whole lines of every run of a batch's tasks as they come, each labelled with its task.
class StreamOutput {
public:
  StreamOutput(LogReader& logs, const AppId& app) : logs_(logs), app_(app) {}

  // Prints the rest of each task whose result is new in `app`.
  void update(wire::AppReport::Reader app);
  // Prints what the open tasks have written. True if one of them may have more already.
  bool printOpenTasks();
  // At the end: prints the lines that were never ended.
  void flush();

private:
  // The latest run of a task that has been seen. The arrays are by stream.
  struct Run {
    ContainerId container{};
    uint32_t number = 0;
    bool finished = false;
    std::array<std::optional<uint64_t>, 2> offsets{};  // Where the next read begins.
    std::array<std::string, 2> unendedLine{};
  };

  void takeResults(const std::vector<TaskReport>& results);
  Run& runOf(wire::Task::Reader task);
  void printMissedRuns(wire::Task::Reader task, Run& run);
  std::vector<Report> runsBetween(wire::Task::Reader task, const Run& seen, ContainerId after);
  bool printNew(uint32_t task, Run& run, const Report& report);
  void finish(uint32_t task, Run& run, const Report& ended);
  void take(uint32_t task, Run& run, wire::Stream stream, std::string_view bytes);
  void endLines(uint32_t task, Run& run);

  LogReader& logs_;
  AppId app_;
  ResultFeed results_{logs_.client(), app_};
  std::map<uint32_t, Run> runs_;  // Of the tasks with no result.
  // The newest container that had been seen by the last look at the open tasks, and by the one
  // before. A run that was missed is nearly always newer than the second.
  ContainerId newest_{};
  ContainerId newestBefore_{};
};

}  // namespace heddle
