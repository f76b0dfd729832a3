#pragma once

#include <array>
#include <map>
#include <vector>

#include "actors/scheduler/preemption/entitlements.hpp"
#include "actors/scheduler/preemption/round.hpp"

namespace heddle::scheduler {

// How far a queue will be over its maximum, in the resources that `need` uses, once its victims
// have gone and its claims and `more` containers of `need` are placed.
Vector excessOf(const QueueShare& level, const Vector& need, int64_t more);

// Makes the claims of one round of preemption between queues, and marks their victims.
class Claimer {
public:
  using Scope = VictimFinder::Scope;
  using Searches = std::map<Scope, VictimFinder::Search>;  // Those of one ask.

  // It adds each victim to `marked`.
  Claimer(Partition& partition, const RoundContext& context, Entitlements& entitlements,
          const std::vector<QueueShare*>& leaves, std::vector<Allocation*>& marked);

  // Claims space for one container or a whole gang. If any part cannot be had, nothing is claimed.
  bool claim(Ask& ask, Scope scope, Searches& searches);
  // For how many containers the last claim found nodes, whether or not it was made.
  [[nodiscard]] int64_t seatsFound() const { return seatsFound_; }

private:
  // The reserved nodes, as one claim goes through them. One that has failed it would fail again.
  struct Reserved {
    std::vector<std::pair<Node*, const Ask*>> nodes{};  // With their holders.
    size_t nextWithRoom = 0;
    std::array<size_t, 3> nextToClear{};  // By scope.
    Node* lastCleared = nullptr;          // It may have room to spare.
  };

  bool claimOneContainer(Hold& hold, VictimFinder::Search& search);
  VictimFinder::Eviction findSpace(const Ask& ask, VictimFinder::Search& search);
  Node* findReservedRoom(const Ask& ask);
  bool makeRoomUnderMaximums(Hold& hold, const VictimFinder::Search& search);
  void markVictim(Allocation& victim, const Hold& claim);
  void dropReservationsInTheWay(const Hold& claim);

  Partition& partition_;
  Ledger& ledger_;
  wire::Preemption::Reader settings_;
  Millis now_;
  Entitlements& entitlements_;
  VictimFinder finder_;
  std::vector<Allocation*>& marked_;
  Reserved reserved_;
  int64_t seatsFound_ = 0;
};

}  // namespace heddle::scheduler
