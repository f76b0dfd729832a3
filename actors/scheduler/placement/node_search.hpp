#pragma once

#include "actors/scheduler/placement/ledger.hpp"

// Where an ask's containers can go.
namespace heddle::scheduler {

// Whether the ask's label, user, features, group and locations allow this node, whatever its room.
bool meetsConstraints(const Ask& ask, const Node& node);
bool meetsConstraintsButLabel(const Ask& ask, const Node& node);
// The first, and the calendar lets one of its containers start there now.
bool accepts(const Ask& ask, const Node& node);

// When an ask that has found its hosts full may use their racks, and then any node.
struct LocalityWaits {
  Millis racksFrom;
  Millis anywhereFrom;
};
LocalityWaits localityWaitsOf(const Ask& ask, wire::Policy::Reader policy);

// No ask's waits last longer than this in all.
Millis longestLocalityWait(wire::Policy::Reader policy);

// Whether one of those waits has yet to end, so that preempting for the ask would be premature.
bool awaitsNearerNode(const Ask& ask, wire::Policy::Reader policy, Millis now);

// A node with room, among those that the ask's locality waits allow by now, named ones first. Hosts
// and racks that are full are watched, and not tried again until they have room.
Node* findNode(Ask& ask, const LocalityWaits& waits, Millis now);

// Nodes for up to `count` containers at once, ignoring locality waits. It changes nothing.
std::vector<Node*> findNodes(const Ask& ask, int64_t count, Ledger& ledger);

// Of each kind: pinned or not.
ptrdiff_t mostReservationsIn(const Partition& partition);

// Whether it has fewer than it may have, and some free space is left for smaller work to overtake
// a large ask in. In a full cluster, the order of asks is enough.
bool isOpenToReservations(const Partition& partition);

// Whether what a reservation gathered for the ask would be preempted.
bool isReservingFutile(const Ask& ask);

// Whether the rest of its cohort would be refused whatever it is refused, time limits aside.
bool standsForItsCohort(const Ask& ask, wire::Policy::Reader policy, Millis now);

// Whether its next container, or its gang, is within its limits and fits in free space. Only a busy
// manager keeps such an ask waiting, so no room is made for it.
bool lacksOnlyItsTurn(const Ask& ask, Ledger& ledger);

// Reserves nodes on which the ask's next container, or its whole gang, will fit once they drain.
bool reserve(Ask& ask, Ledger& ledger);

// Whether all of the hold's space is empty now. Older holds on a node are served first.
bool isReady(const Hold& hold);

// The latest time at which a reservation will be ready, going by time limits. kNever if it waits
// for a container that has none.
Millis readyBy(const Hold& hold);
Millis readyBy(const Hold& hold, const Hold::Part& part);

// The longest time limit with which work may start now in a reservation's space. Zero or less if no
// work may. While the reservation's start is unknown, it is backfill.max_delay.
Millis backfillGap(const Hold& hold, wire::Policy::Reader policy, Millis now);

}  // namespace heddle::scheduler
