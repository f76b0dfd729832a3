#pragma once

#include "actors/scheduler/placement/node_search.hpp"
#include "actors/scheduler/queues/limits.hpp"

namespace heddle::scheduler {

struct Placement {
  const Allocation& allocation;
  uint32_t gangSize;
  uint32_t gangRank;
  Millis waited;
};

// Hears the scheduler's decisions as they are made. It must not call back.
class Listener {
public:
  virtual ~Listener() = default;
  // While this is false, asks wait though there may be room.
  [[nodiscard]] virtual bool takesMore() const { return true; }
  virtual void onPlaced(const Placement& placement) = 0;
  virtual void onWarned(const Allocation& victim, Millis grace) = 0;
  virtual void onPreempted(const Allocation& victim) = 0;
};

// Serves asks in turn until nothing more can be placed.
class Placer {
public:
  Placer(Ledger& ledger, Listener& listener, uint32_t epoch)
      : ledger_(ledger), listener_(listener), epoch_(epoch) {}

  void run(std::deque<Partition>& partitions, wire::Policy::Reader policy, Millis now);

  // A hold counts as use, so it can put its own user or queue at a limit and out of line, or be
  // waiting only for room under a maximum. This gives each holder a try whatever the lines say.
  void retryHolders(Partition& partition);

  // Starts work whose time limit ends before the reservation on its node could be ready.
  void backfill(Partition& partition);

  // Lets a master onto a reserved node if its application still has containers. They may not end
  // without it, and the reservation may be waiting for them.
  void admitLaterMasters(Partition& partition);

  // Forgets an ask that wants nothing. The caller may not use it afterwards.
  static void tidy(Ask& ask);

  // Why the ask's next container cannot be placed, as things stand.
  [[nodiscard]] Verdict obstacleTo(const Ask& ask) const;

private:
  [[nodiscard]] ContainerId nextIdOf(const App& app) const;
  void ringAlarms();
  void serveHolds();
  void serve(Hold& hold);
  void takeTurn(Ask& ask);
  bool tryToPlace(Ask& ask);
  // In free space, and in what these holds have set aside.
  bool tryGang(Ask& ask, std::span<Hold* const> usable);
  void fillGaps(Ask& ask, std::span<Hold* const> usable);
  void setAside(Ask& ask, const Verdict& verdict);
  void considerReserving(Ask& ask);
  void place(Ask& ask, std::span<Node* const> nodes, bool spared = false);

  Ledger& ledger_;
  Listener& listener_;
  uint32_t epoch_;
  wire::Policy::Reader policy_;
  Millis now_ = 0;
  std::multimap<Millis, std::weak_ptr<Ask>> alarms_;
};

}  // namespace heddle::scheduler
