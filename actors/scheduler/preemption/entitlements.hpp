#pragma once

#include <optional>

#include <absl/container/flat_hash_map.h>

#include "actors/scheduler/preemption/victims.hpp"

namespace heddle::scheduler {

// Whether too little of the partition is in use for anything to be preempted.
bool isLittleUsed(const Partition& partition, wire::Preemption::Reader settings);

// What each leaf may take back from others, at one instant.
class Entitlements {
public:
  struct Verdict {
    std::optional<VictimFinder::Scope> scope;  // From whom the ask may take space, if from anybody.
    NoPreemption whyNot = NoPreemption::kUnknown;
  };

  Entitlements(const Partition& partition, const Demand& demand, wire::Preemption::Reader settings,
               Millis now);

  [[nodiscard]] const TotalsByQueue& totals() const { return totals_; }

  // Until a claim is noted, it does not count for its leaf.
  void noteClaim(const Hold& claim);
  // What the leaf uses and has claimed.
  [[nodiscard]] Vector holdingOf(const QueueShare& leaf) { return accountOf(leaf).holding; }

  // False if no ask that needs at least this much at once has a scope.
  [[nodiscard]] bool mayBeDue(const QueueShare& leaf, const Vector& amount);
  [[nodiscard]] Verdict verdictOn(const Ask& ask);

private:
  struct Account {
    Vector due;  // How much it may have taken back by now.
    Vector holding;
    Vector claimed;
  };

  Account& accountOf(const QueueShare& leaf);
  [[nodiscard]] int64_t dueTo(const QueueShare& leaf, size_t axis) const;
  [[nodiscard]] bool isAllDue(const Account& account, const Vector& amount) const;
  [[nodiscard]] NoPreemption whyNotDue(const Ask& ask, const Vector& holding) const;

  const Partition& partition_;
  Millis now_;
  TotalsByQueue totals_;
  absl::flat_hash_map<const QueueShare*, Account> accounts_;
};

// Why rounds of preemption between queues make no more room for a waiting ask.
NoPreemption whyNoPreemption(const Ask& ask, wire::Preemption::Reader settings, Millis now);

}  // namespace heddle::scheduler
