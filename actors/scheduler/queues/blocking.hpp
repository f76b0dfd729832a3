#pragma once

#include "actors/scheduler/state/tables.hpp"

// An ask that cannot be placed is blocked: `nextAsk` passes over it, at no cost, until an event
// that could help it unblocks it.
namespace heddle::scheduler {

// Blocks every ask of this one's size. A gang, or an ask with no size bit, is blocked alone.
void block(Blocked& blocked, Ask& ask);
void blockAlone(WaitList& list, Ask& ask);

// Such a gang is put on no wait list. See placement/gang_waking.hpp.
inline bool sleepsWhenBlocked(const Ask& ask) {
  return ask.request->gang && ask.holds.empty();
}

// Has the ask unblocked at the list's event, without blocking it now.
void addToWaitList(WaitList& list, Ask& ask);

void blockUser(UserShare& user);

// Also lets the ask try for a reservation again.
void unblock(Ask& ask);
void unblockAll(Blocked& blocked);
void unblockEach(WaitList& list);  // And empties it.

// Unblocks the ask, and has it try again the hosts and racks that it found full.
void retryLocations(Ask& ask);

// Unblocks those of the leaf's users who are now within their limits.
void unblockUsers(QueueShare& leaf);

// For when a node's free space has grown.
void unblockAsksThatFit(Node& node);

// For when limits or shares have changed: whatever room or a limit blocked is tried again.
void unblockPartition(Partition& partition);

}  // namespace heddle::scheduler
