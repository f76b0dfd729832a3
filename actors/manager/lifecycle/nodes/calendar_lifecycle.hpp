#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "actors/manager/state/cluster.hpp"
#include "actors/policy/calendar/calendar_planner.hpp"

namespace heddle::manager {

// The life of the calendar's entries, and what they mean for nodes. The scheduler keeps work out of
// an entry's way, and says which containers must go when it begins.
class CalendarLifecycle {
public:
  explicit CalendarLifecycle(Cluster& cluster) : cluster_(cluster) {}

  // Tells the scheduler of the entries that the store held.
  void resume();

  // Gives a sound entry its number, state and parts. Throws Error if it cannot be met.
  Booking book(const Booking& wanted);
  // False if it has ended already.
  bool cancel(uint32_t number);

  // Takes the node out of the drains that have begun.
  void reopen(const Node& node);
  // Takes a node that is being removed out of every entry.
  void forget(std::string_view node);
  // Amounts may have to come from other nodes now.
  void onNodesChanged() { nodesChanged_ = true; }

  // As users see it: with its shortfall, and without its key.
  [[nodiscard]] Booking describe(const Booking& entry) const;

  void tick();

private:
  [[nodiscard]] BookableNodes bookableNodes() const;
  void requireRoomFor(const std::vector<Booking>& changed) const;
  void dropNode(std::string_view node, bool onlyActiveDrains);
  bool replanSome();
  void markNodes();

  Cluster& cluster_;
  CalendarTable& table_ = cluster_.calendar();
  bool nodesChanged_ = false;
  std::set<std::string> marked_;  // The nodes that have an entry.
  std::set<uint32_t> toReplan_;   // Entries of amounts, since some node changed.
};

}  // namespace heddle::manager
