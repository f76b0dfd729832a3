#pragma once

#include <deque>
#include <set>
#include <string>
#include <vector>

#include "actors/scheduler/index/axes.hpp"
#include "actors/scheduler/placement/ledger.hpp"
#include "actors/scheduler/placement/listener.hpp"

namespace heddle::scheduler {

// The scheduler's copy of the calendar. It sorts nodes into zones, and keeps waiting asks, holds
// and containers in step with the entries. Changes gather until `review`.
class Calendar {
public:
  Calendar(std::deque<Partition>& partitions, Axes& axes, Ledger& ledger)
      : partitions_(partitions), axes_(axes), ledger_(ledger) {}

  [[nodiscard]] const CalendarTable& table() const { return table_; }
  // After the nodes have been copied, and before any ask is.
  void copyEntriesOf(const Calendar& original);

  // In place of any entry with its number.
  void put(const Booking& entry);
  void erase(uint32_t number);
  void setTime(Millis now) { table_.now = now; }
  // What the clock by which entries are dated says now. Until it is told, that is the engine's.
  void setWallClock(uint64_t wall);

  void addPartition(Partition& partition);
  void onOffered(Node& node);
  // Before nodes are deleted, or when resources change their axes. The next review makes new zones.
  void dropZones();
  // Call it when a container has been adopted, or has a new queue or time limit.
  void onContainerChanged(Node& node);

  // Before anything is placed, call `review` with every application if it is due, and then
  // `clearNodes`.
  [[nodiscard]] bool isReviewDue() const { return changed_ || table_.now >= table_.reviewAt; }
  void review(const std::vector<App*>& apps);
  void clearNodes(Listener& listener);
  // Makes the zones again, if an entry has changed.
  void rebuildZones();
  void dropBarredHolds();

private:
  void markChanged();
  void addToZone(Node& node, const Zone::Key& key, const std::vector<Vector>& amounts);

  std::deque<Partition>& partitions_;
  Axes& axes_;
  Ledger& ledger_;
  CalendarTable table_;
  Millis wallAhead_ = 0;              // Of the engine's clock.
  bool changed_ = false;              // Waiting asks have yet to hear of a change.
  bool zoned_ = true;                 // Otherwise there are no zones, though there may be entries.
  std::set<std::string> namedNodes_;  // By any entry, when the zones were made.
  std::set<std::string> nodesToClear_;  // They may run something that is in an entry's way.
};

}  // namespace heddle::scheduler
