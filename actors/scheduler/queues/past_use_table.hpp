#pragma once

#include <map>
#include <string>
#include <vector>

#include "actors/scheduler/state/past_use.hpp"
#include "actors/scheduler/state/tables.hpp"

namespace heddle::scheduler {

// The past use of users and queues. A row outlives its owner's applications, until it has decayed
// to nothing.
class PastUseTable {
public:
  struct Key {
    std::string label;
    std::string queue;
    std::string user;  // Empty for the queue's own.

    auto operator<=>(const Key&) const = default;
  };

  struct Change {
    Key key;
    double averageMib = 0;  // Zero if it has been forgotten.
  };

  PastUseTable() = default;
  PastUseTable(const PastUseTable&) = delete;
  PastUseTable& operator=(const PastUseTable&) = delete;

  // For a copy of the engine, before that has any application.
  void copyFrom(const PastUseTable& original);

  void setTime(Millis now) { decay_.now = now; }

  // For a new tree of queues. No row has an owner until it is attached again.
  void reconfigure(wire::Policy::Reader policy);

  // Each gives its argument a row, if its queue's settings call for one.
  void attach(UserShare& user, const std::string& name);
  void attach(QueueShare& share);

  // Sets a row to the average that it had `age` ago.
  void restore(Key key, double averageMib, Millis age);

  // An average changes while nothing happens to its owner, so owners are ranked again in turn. The
  // number that one call ranks follows the time since the last.
  void refreshRanks();

  // The next few rows that differ from what was last reported, which are now taken as reported.
  // Rows that have no owner and are negligible are forgotten.
  std::vector<Change> takeChanges();

  [[nodiscard]] const std::map<Key, PastUse>& rows() const { return rows_; }

private:
  static constexpr double kNegligibleMib = 1e-4;

  PastUse& rowFor(Key key);

  Decay decay_;
  Millis halfLife_ = 0;  // Zero if nothing is remembered.
  std::map<Key, PastUse> rows_;
  Key nextToRank_;
  Key nextToReport_;
  Millis rankedAt_ = 0;
  double forgetBelowMib_ = kNegligibleMib;  // It rises while there are too many rows.
};

}  // namespace heddle::scheduler
