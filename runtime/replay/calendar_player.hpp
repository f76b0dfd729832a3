#pragma once

#include <map>
#include <string_view>
#include <utility>

#include "actors/policy/calendar/calendar.hpp"
#include "actors/scheduler/engine.hpp"
#include "runtime/replay/workload.hpp"

namespace heddle::replay {

// Begins and ends a workload's calendar entries, as the manager would. All are known from the
// start.
class CalendarPlayer {
public:
  // Throws Error if an entry is unsound, or cannot be met.
  CalendarPlayer(const Workload& workload, scheduler::Engine& engine);

  [[nodiscard]] Millis next() const {
    return changes_.empty() ? scheduler::kNever : changes_.begin()->first.first;
  }
  // Makes the changes that are due by the engine's time.
  void advance();

private:
  struct NodeUse {
    const Machine* machine = nullptr;
    int drains = 0;  // That have begun, and not ended.
  };

  void countDrain(const Booking& entry, int change);

  scheduler::Engine& engine_;
  std::map<std::string_view, NodeUse> nodes_;
  // By time, and then whether it is a beginning, since ends go first.
  std::multimap<std::pair<Millis, bool>, Booking> changes_;
};

Owned<wire::OfferNode> offerOf(const Machine& node, wire::NodeState state);

}  // namespace heddle::replay
