#pragma once

#include <absl/container/flat_hash_map.h>

#include "actors/scheduler/state/tables.hpp"
#include "schema/config.capnp.h"

namespace heddle::scheduler {

// The longest time limit with which work may borrow reserved space whose start is unknown.
Millis maxDelayOf(wire::Policy::Reader policy);

// Until when a container that started after the reservation began is expected to end soon: until it
// has run for a quarter of the reservation's wait. As the wait grows, this outlasts any task that
// ends, while one that never ends holds others up only once.
Millis recentUntil(const Allocation& allocation, const Hold& reservation);

// Decides whose work may use a reservation's idle space whatever its length. A reservation that
// takes its queue or user past their due yields to those who are under theirs, until its turn
// comes. An instance remembers the queues' dues and the turns, so it serves for one instant only.
class Yielding {
public:
  Yielding(wire::Policy::Reader policy, Millis now) : policy_(policy), now_(now) {}

  // Whether its queue or its user has more than their due, counting what is reserved.
  bool isPastDue(const Hold& reservation);
  bool isQueuePastDue(const Hold& reservation);
  static bool isUserPastDue(const Hold& reservation);

  // Whether all that is in its way started after it began, and is recent or about to end.
  bool hasTurn(const Hold& reservation);

  // Whether it yields to this ask, or might to some ask of this user.
  bool yieldsTo(const Hold& reservation, const Ask& ask);
  bool yieldsTo(const Hold& reservation, const UserShare& user);

  // Whether it yields to queues that are under their due even in its turn: for backfill.yield_for,
  // since their guarantees were promised.
  bool yieldsToQueues(const Hold& reservation);

  // Whether it would yield to the ask if its turn had not come.
  bool owes(const Hold& reservation, const Ask& ask);

  // Whether the user could reserve so much more without owing this one's holder anything.
  bool staysWithinDue(const UserShare& user, const Vector& more, const Hold& reservation);

private:
  // As a dominant share: its parent's due, divided by guarantee among the siblings that have
  // applications. It is at least the queue's guarantee, and at most its maximum.
  double dueOf(const QueueShare& share);
  bool owes(const Hold& reservation, const UserShare& user);

  wire::Policy::Reader policy_;
  Millis now_;
  absl::flat_hash_map<const QueueShare*, double> dues_;
  absl::flat_hash_map<const Ask*, bool> turns_;  // By the holder.
};

}  // namespace heddle::scheduler
