#pragma once

#include "actors/scheduler/state/tables.hpp"

// The limits on queues, users and masters. Where several resources count, amounts are compared by
// Partition::dominantShare. docs/scheduling.md gives the formulas.
namespace heddle::scheduler {

enum class Cause : uint8_t {
  kNone,
  kRunningApps,
  kUserRunningApps,
  kMasterShare,
  kUserMasterShare,
  kQueueMax,
  kUserLimit,
  kUserCap,
  kNoRoom,
  kLocalityWait,
  kConstraints,
};

// Why an application or an ask must wait. It converts to false if nothing is in the way.
struct Obstacle {
  Cause cause = Cause::kNone;
  Queue* queue = nullptr;  // Whose limit it is.
  double have = 0;         // This and `limit` are applications or MiB, as the cause requires.
  double limit = 0;        // For kLocalityWait, the milliseconds that are left.

  explicit operator bool() const { return cause != Cause::kNone; }
};

// The user's limit in MiB of dominant share, if they used `extra` more. `extra` may be negative.
double userLimit(const UserShare& user, const Vector& extra);
bool isOverUserLimit(const UserShare& user, const Vector& extra);

// The queue maximum, cap or user limit, if any, that bars the ask's next container or its whole
// gang.
Obstacle checkLimits(const Ask& ask);

// How many containers of this size are within the maximums above a user and within their cap, for
// an ask that has no hold. They must have an ask in some cohort.
int64_t mostWithinLimits(const UserShare& user, const Vector& need);

// What no container uses, within the partition's maximum. No placement is larger.
Vector unusedIn(const Partition& partition);

// The dominant share that masters may use.
double masterLimit(const QueueShare& leaf);
double masterLimit(const UserShare& user);

// Converts a dominant share to whole units of one resource.
int64_t wholeUnits(double shareMib, double mibPerUnit);

// Where the user would be stopped if they asked for ever more and the others stayed as they are, as
// an amount of each resource. Their limit rises with their use, so this may be far above it.
Vector reachableLimit(const UserShare& user);

// How much more the user could get now, without waiting.
Vector headroom(const UserShare& user);

}  // namespace heddle::scheduler
