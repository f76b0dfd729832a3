#pragma once

#include "actors/scheduler/state/tables.hpp"

namespace heddle::scheduler {

struct Placement {
  const Allocation& allocation;
  uint32_t gangSize;
  uint32_t gangRank;
  Millis waited;
};

// Receives the scheduler's decisions as they are made. It must not call the Engine.
class Listener {
public:
  virtual ~Listener() = default;
  // While this is false, nothing is placed, even where there is room.
  [[nodiscard]] virtual bool acceptsPlacements() const { return true; }
  // Whether it will soon accept them again, so that making room for work should go on meanwhile.
  [[nodiscard]] virtual bool isOnlyBusy() const { return false; }
  virtual void onPlaced(const Placement& placement) = 0;
  // The container has been charged for the growth that was asked for with this ticket.
  virtual void onGrown(const Allocation& /*container*/, uint64_t /*ticket*/) {}
  virtual void onWarned(const Allocation& victim, Millis grace, const AppId& claimant) = 0;
  // It was warned, and no claim needs its space any more.
  virtual void onSpared(const Allocation& /*container*/) {}
  virtual void onPreempted(const Allocation& victim) = 0;
  // It is in the way of an entry that has begun. This may be said more than once.
  virtual void onDisplaced(const Allocation& container, const Entry& /*entry*/) {
    onPreempted(container);
  }
};

}  // namespace heddle::scheduler
