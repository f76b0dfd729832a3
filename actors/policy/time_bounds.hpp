#pragma once

#include <chrono>
#include <cstdint>

#include "actors/model/owned.hpp"
#include "schema/config.capnp.h"
#include "schema/model.capnp.h"

// The rules for time limits, graces and warnings. A limit of zero is none.
namespace heddle {

constexpr int kHighestSignal = 64;

// The limit, or for work that has none the queue's maximum. Throws Error if it is above that.
int64_t timeLimitWithin(wire::Queue::Reader queue, int64_t timeLimitMs);

// What work that names no limit gets: the queue's default, or `atLeastMs` if that is longer, but
// never more than its maximum. Zero if it has no default.
int64_t defaultTimeLimit(wire::Queue::Reader queue, int64_t atLeastMs = 0);
// Likewise for a container that this application's master asks for.
int64_t defaultTimeLimitOfWorkers(wire::Queue::Reader queue, wire::AppSpec::Reader spec);

// These throw Error, with the remedy.
void requireGraceWithin(wire::Queue::Reader queue, wire::Command::Reader command);
void requireSoundWarning(wire::Command::Reader command, int64_t timeLimitMs);

// Preemption and drains keep their own deadlines, since others are waiting for the space.
constexpr bool honoursOwnGrace(wire::ExitReason reason) {
  return reason == wire::ExitReason::KILLED || reason == wire::ExitReason::RELEASED;
}

// Backfill allows every container this long to stop after its time limit.
constexpr std::chrono::milliseconds kUsualGrace{5000};
// By how much an application's own grace is longer than that, if it is.
uint64_t extraGraceMs(uint64_t graceMs);

}  // namespace heddle
