#pragma once

#include "apps/common/follow/log_reader.hpp"
#include "apps/common/spool.hpp"

namespace heddle {

// Prints each task's output whole, in task order. A result that must wait its turn is fetched at
// once into a temporary file, so that it does not depend on its node staying up.
class BatchOutput {
public:
  BatchOutput(Logs& logs, wire::AppReport::Reader app)
      : logs_(logs), app_(AppId::from(app.getId())), next_(app.getTasks().getFirst()) {}

  // Takes in the results that `app` says there are.
  void update(wire::AppReport::Reader app);

  // Fetches some output of the tasks that are paused with a full log, so that they can go on.
  void relievePaused();

  // For somebody who watches: prints, out of turn, what has waited since the last call, and the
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

  struct Spooled {
    std::vector<Extent> extents{};
    std::string remark{};
    bool overdue = false;
  };

  // A run of which some output is fetched before its end.
  struct EarlyRun {
    ContainerId container;
    std::array<std::optional<uint64_t>, 2> offsets{};
    std::array<size_t, 2> unendedLine{};  // Its size, when it was last held back.
    Spooled spooled{};
    bool printed = false;
  };

  void takePage(std::vector<TaskReport> results);
  bool finishEarlyRun(wire::Task::Reader result);
  EarlyRun& earlyRunOf(wire::Task::Reader task);
  void printNewLines(wire::Task::Reader task, EarlyRun& early, wire::Stream stream);
  void complete(wire::Task::Reader result, Spooled output);
  void spool(Spooled& task, wire::Stream stream, std::string_view bytes);
  void discard(Spooled& task);
  void print(uint32_t index, Spooled& task);
  void print(uint32_t index, wire::Stream stream, std::string_view bytes);

  Logs& logs_;
  AppId app_;
  uint32_t next_;
  uint32_t resultsTaken_ = 0;
  bool announcesFailures_ = false;
  bool warnedOfLeftovers_ = false;
  std::map<uint32_t, Spooled> waiting_;
  std::map<uint32_t, EarlyRun> early_;
  std::array<std::optional<uint32_t>, 2> midLine_;  // The running task that left each stream so.
  Spool spool_{"early tasks' output"};
};

}  // namespace heddle
