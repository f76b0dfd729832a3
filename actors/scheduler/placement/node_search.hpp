#pragma once

#include "actors/scheduler/placement/ledger.hpp"

// Where an ask's containers can go.
namespace heddle::scheduler {

// Whether nothing but room stands between this ask and this node.
bool accepts(const Ask& ask, const Node& node);

// When an ask that has found its hosts full may use their racks, and then any node.
struct Patience {
  Millis racksFrom;
  Millis anywhereFrom;
};
Patience patienceOf(const Ask& ask, wire::Policy::Reader policy);

// The nearest node that the ask may have by now. Hosts and racks that it finds full are watched,
// and not tried again until they have room.
Node* findNode(Ask& ask, const Patience& patience, Millis now);

// Nodes for up to `count` containers at once, whatever the waits. It changes nothing.
std::vector<Node*> findNodes(const Ask& ask, int64_t count, Ledger& ledger);

// Reserves nodes on which the ask's next container, or its whole gang, will fit once they drain.
bool reserve(Ask& ask, Ledger& ledger);

// Whether all of a hold's seats are empty now.
bool isReady(const Hold& hold);

// When time limits say that a reservation will be ready at the latest, if they do.
Millis readyBy(const Hold& hold);

// The longest time limit with which work may start now in a reservation's space. None if not
// positive.
Millis backfillGap(const Hold& hold, Millis now);

}  // namespace heddle::scheduler
