#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>

#include "actors/scheduler/placement/listener.hpp"
#include "actors/scheduler/placement/node_run.hpp"
#include "actors/scheduler/placement/node_search.hpp"
#include "actors/scheduler/queues/limits.hpp"

namespace heddle::scheduler {

// Serves asks in turn until nothing more can be placed.
class Placer {
public:
  Placer(Ledger& ledger, Listener& listener, uint32_t epoch)
      : ledger_(ledger), listener_(listener), epoch_(epoch) {}

  void run(std::deque<Partition>& partitions, wire::Policy::Reader policy, Millis now);

  // Places what needs held space: its holders, backfill and restarted masters. Whatever of that the
  // listener does not accept now comes first in the next run that may place anything.
  void useHeldSpace(std::deque<Partition>& partitions);

  // Starts waiting work that has no label on the idle nodes of the labels that are lent. True if
  // it started any.
  bool lendIdleNodes(std::deque<Partition>& partitions);

  // Whether the passes above would be made now, and not put off for what the last ones cost.
  [[nodiscard]] bool isRested(const std::deque<Partition>& partitions) const;

  // Why the ask's next container cannot be placed, as things stand.
  [[nodiscard]] Obstacle obstacleTo(const Ask& ask) const;

private:
  class Backfill;

  // Tries every ask that has a hold, even if it is blocked. A reservation counts as use, so it can
  // put its own user or queue at a limit, and a claim may be waiting only for room under a maximum.
  void retryHolders(Partition& partition);

  // Starts work in the idle space of reservations: work that is short enough (see backfillGap), and
  // that of queues and users to whom a reservation yields (see Yielding).
  void backfill(Partition& partition);

  // Lets a restarted master use reserved space, if its application still has containers. Those may
  // not end without their master, and the reservation may be waiting for them to end.
  void placeRestartedMasters(Partition& partition);

  [[nodiscard]] ContainerId nextIdOf(const App& app) const;
  void retryDueAsks();
  void serveHolds();
  void serve(Hold& hold);
  bool takeNextTurn(Partition& partition);
  void takeTurn(Ask& ask);
  void takeTurnOfGang(Ask& gang);
  bool tryToPlace(Ask& ask);
  Node* chooseNode(Ask& ask);
  // Places the whole gang or none of it, in free space and the space of the `usable` holds.
  bool tryGang(Ask& ask, std::span<Hold* const> usable);
  void blockBehind(Ask& ask, const Obstacle& obstacle);
  void considerReserving(Ask& ask);
  bool reserveFor(Ask& ask);
  // On a node of another partition than its own, the container is borrowed.
  void place(Ask& ask, std::span<Node* const> nodes, bool exempt = false);

  Ledger& ledger_;
  Listener& listener_;
  uint32_t epoch_;
  wire::Policy::Reader policy_;
  Millis now_ = 0;
  Millis nextLending_ = 0;          // No pass of lending begins before this.
  bool wasCutShort_ = false;        // The listener stopped the last call of `run`.
  std::optional<NodeRun> nodeRun_;  // Only within a call that follows such a one.
  bool heldSpaceOverdue_ = false;
  bool catchingUp_ = false;  // Held space is being used before asks have tried the free space.
  std::multimap<Millis, std::weak_ptr<Ask>> retryTimes_;
};

}  // namespace heddle::scheduler
