#pragma once

#include <optional>
#include <string>
#include <utility>

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include "actors/appmaster/batch/cancelled_tasks.hpp"
#include "actors/codec/packed.hpp"
#include "actors/manager/state/apps/outcome.hpp"
#include "actors/manager/state/apps/result_index.hpp"
#include "actors/manager/state/apps/sparse.hpp"
#include "actors/manager/state/journal.hpp"
#include "actors/model/ids.hpp"

namespace heddle::manager {

// One application's tasks: a row for each that is open, which means issued and without a result,
// and counts of the rest, whose results are only in the store. It is empty unless the master runs
// tasks. The counts are part of the application's record.
class TaskTable {
public:
  struct Row {
    Packed<wire::Task> task;
    // These two spare unpacking it.
    uint32_t containerHint;  // The low bits of the number of its latest container.
    bool running;
  };

  TaskTable() = default;
  explicit TaskTable(wire::AppSpec::Reader spec);
  explicit TaskTable(wire::AppRecord::Reader stored);
  void load(wire::Task::Reader task) { setOpen(task); }
  void load(wire::AppSpec::Reader spec);
  // Takes up new retries, and newly cancelled tasks.
  void changeSpec(wire::AppSpec::Reader spec);

  // Stores a task's new state. True if that is its result.
  bool record(Journal& journal, uint32_t app, wire::Task::Reader task);
  void stopOpen(Journal& journal, uint32_t app);
  void writeIndex(Journal& journal, uint32_t app) { index_.writeUnsaved(journal, app); }

  [[nodiscard]] const absl::btree_map<uint32_t, Row>& open() const { return open_; }  // By index.
  [[nodiscard]] uint32_t first() const { return first_; }
  [[nodiscard]] uint32_t results() const { return succeeded_ + failed_ + stopped_; }
  [[nodiscard]] uint32_t indexedResults() const { return index_.indexed(); }
  [[nodiscard]] bool isPart() const { return isPart_; }
  [[nodiscard]] uint32_t total() const { return total_; }
  [[nodiscard]] uint32_t running() const { return running_; }
  // Tasks are issued in order, so the issued ones need no list. This counts those passed over.
  [[nodiscard]] uint32_t issued() const { return results() + open_.size() + passedOver_; }
  // Those that have yet to be issued, and are not cancelled.
  [[nodiscard]] uint32_t toIssue() const { return total_ - results() - open_.size() - skipped_; }
  [[nodiscard]] float fractionDone() const;

  // The open task whose latest run was in this container.
  [[nodiscard]] std::optional<uint32_t> ranIn(const ContainerId& container) const;
  [[nodiscard]] bool isCancelledIn(const ContainerId& container) const;
  // What the results so far make of the application.
  [[nodiscard]] Outcome verdict() const;

  void writeCounts(wire::AppReport::Builder out) const;
  void writePassedOver(wire::AppRecord::Builder out) const { out.setPassedOver(passedOver_); }
  void writeFirstFailure(wire::AppRecord::Builder out) const;

private:
  // Such as "3 of 10 tasks".
  [[nodiscard]] std::string someOf(uint32_t tasks) const;
  void passOverUpTo(uint32_t index);
  void setOpen(wire::Task::Reader task);
  void close(wire::Task::Reader task);

  uint32_t first_ = 0;
  uint32_t total_ = 0;
  bool hasGaps_ = false;
  bool isPart_ = false;  // It runs some of a larger batch's tasks again.
  uint32_t retries_ = 0;
  uint32_t succeeded_ = 0;
  uint32_t failed_ = 0;
  uint32_t stopped_ = 0;
  uint32_t skipped_ = 0;     // Cancelled and never issued, so with neither a row nor a result.
  uint32_t passedOver_ = 0;  // Those of them that come before the last task issued.
  Sparse<CancelledTasks> cancelled_;  // Empty once the application has finished.
  uint32_t running_ = 0;              // Of the open ones.
  Outcome firstFailure_;
  absl::btree_map<uint32_t, Row> open_;
  absl::btree_set<std::pair<uint32_t, uint32_t>> byContainer_;  // Each row's hint and index.
  ResultIndex index_;
};

}  // namespace heddle::manager
