#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "actors/manager/state/apps/app_table.hpp"
#include "actors/manager/state/usage/running_usage.hpp"

namespace heddle::manager {

// What each user has held and used in each queue, by day. An end is added to a *recent* row, which
// is in memory, and is stored in the same commit as that end. Once its day is over, the row is
// merged into the *past* row of the same key, which is only in the store. So a day's total is
// always the sum of the two, and no end waits for a read.
class UsageTable {
public:
  // The keys from `from` up to `until`, as DayTotals::key gives them.
  struct Range {
    uint32_t fromDay = 0;  // With which `from` begins.
    std::string from;
    std::string until;
  };

  struct Page {
    std::map<std::string, DayTotals> rows;  // By key.
    std::string next;                       // Empty if there are no more.
  };

  UsageTable(Journal& journal, const Clock& clock, const AppTable& apps)
      : journal_(journal), clock_(clock), apps_(apps) {}

  // False for a record of any other table. The applications must have been loaded before `resume`.
  bool load(wire::Record::Reader record);
  void resume();

  RunningUsage& running() { return running_; }
  [[nodiscard]] const RunningUsage& running() const { return running_; }
  // Earlier days have been dropped, wholly or in part.
  [[nodiscard]] uint32_t keptSince() const { return keptSince_; }
  // Whether the history has ends that an older version stored, and that have yet to be added.
  [[nodiscard]] bool isCounting() const { return !uncounted_.empty(); }

  void addEnd(const App& app, wire::ContainerReport::Reader ended);

  // `use` must call `completePage` at once, and with the same range.
  void readPast(const Range& range, PageReader use);
  // Adds recent rows and running work to past rows, for as much of the range as makes a page.
  [[nodiscard]] Page completePage(const Range& range, wire::Page::Reader past) const;

  void tick(wire::Config::Reader config);
  // Must come before each commit.
  void writeUnsaved();

private:
  // Upkeep reads one page at a time, and then acts on it. Only it changes past rows.
  enum class Upkeep : uint8_t { kDropOldest, kMergeRecent, kCountHistory };

  void beginUpkeep();
  void readForUpkeep(Upkeep upkeep, const std::string& from, const std::string& until);
  void finishUpkeep();
  void dropOldest(wire::Page::Reader oldest);
  void mergeRecent(wire::Page::Reader past);
  void countHistory(wire::Page::Reader history);

  Journal& journal_;
  const Clock& clock_;
  const AppTable& apps_;
  RunningUsage running_;
  std::map<std::string, DayTotals> recent_;  // By key.
  std::set<std::string> unsaved_;            // Of those.

  // As in wire::UsageState.
  uint64_t pastRows_ = 0;
  uint32_t keptSince_ = 0;
  std::string uncounted_;
  bool stateIsStored_ = false;
  bool stateChanged_ = false;

  uint64_t mostPastRows_ = UINT64_MAX;
  bool upkeepIsBusy_ = false;  // The next four describe its read.
  Upkeep upkeep_{};
  std::string upkeepFrom_;
  std::string upkeepUntil_;
  Owned<wire::Page> upkeepPage_;  // Once it has come.
  int ticksUntilRetry_ = 0;       // After a read has failed.
};

}  // namespace heddle::manager
