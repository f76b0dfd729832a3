#pragma once

#include "actors/scheduler/state/tables.hpp"

// The limits on queues, users and masters. Where several resources count, amounts are compared by
// Partition::measure. docs/scheduling.md gives the formulas.
namespace heddle::scheduler {

enum class Cause : uint8_t {
  kNone,
  kRunningApps,
  kUserRunningApps,
  kMasterShare,
  kUserMasterShare,
  kQueueMax,
  kUserLimit,
  kNoRoom,
  kLocalityWait,
  kConstraints,
};

// Why something must wait.
struct Verdict {
  Cause cause = Cause::kNone;
  Queue* queue = nullptr;  // Whose limit it is.
  double have = 0;
  double limit = 0;

  explicit operator bool() const { return cause != Cause::kNone; }
};

// The space that the ask is waiting to see drain, if any.
Hold* reservationOf(const Ask& ask);

// `extra` is use to be supposed beyond what is charged; it may be negative.
double userLimit(const UserShare& user, const Vector& extra);
bool isOverUserLimit(const UserShare& user, const Vector& extra);

// Whether the ask's queues and user may take its next container, or its whole gang.
Verdict checkLimits(const Ask& ask, Vector extra = {});

double masterLimit(const Share& leaf);
double masterLimit(const UserShare& user);

// So many MiB of a dominant share, in whole units of a resource of this worth.
int64_t wholeUnits(double measure, double worth);

// Where the user would be stopped if they asked for ever more and the others stayed as they are, as
// an amount of each resource. Their limit rises with their use, so this may be far above it.
Vector reachableLimit(const UserShare& user);

Vector headroom(const UserShare& user);

}  // namespace heddle::scheduler
