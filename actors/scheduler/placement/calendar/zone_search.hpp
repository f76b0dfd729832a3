#pragma once

#include <functional>

#include "actors/scheduler/state/tables.hpp"

// Searches of a partition that has zones, which it does while the calendar has entries.
namespace heddle::scheduler {

using NodeTest = std::function<bool(const Node&)>;

// A node with room for `size` beside its entries, to which `accept` agrees. The ask's own
// reservations are used first, and then nodes that only short work can still use.
Node* findInZones(const Ask& ask, const Vector& size, const NodeTest& accept);

// The same with no regard to room, among the nodes where no entry binds the ask.
Node* findUnbound(const Ask& ask, const NodeTest& accept);

// Whether any node has room for the ask's size and kind. The partition need not have zones.
bool hasRoomBesideEntries(const Ask& ask);

}  // namespace heddle::scheduler
