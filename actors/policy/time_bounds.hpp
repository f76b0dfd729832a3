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

// These throw Error, with the remedy.
void requireGraceWithin(wire::Queue::Reader queue, wire::Command::Reader command);
void requireSoundWarning(wire::Command::Reader command, int64_t timeLimitMs);

// Preemption and drains keep their own deadlines, since others are waiting for the space.
constexpr bool honoursOwnGrace(wire::ExitReason reason) {
  return reason == wire::ExitReason::KILLED || reason == wire::ExitReason::RELEASED;
}

// The scheduler allows every container this long to stop after its time limit. What an
// application's grace adds to that is counted into each limit that the scheduler is given, and
// taken out of each that it gives back, so that backfill allows for the whole grace.
constexpr std::chrono::milliseconds kUsualGrace{5000};
uint64_t extraGraceMs(wire::AppSpec::Reader spec);
uint64_t limitForScheduler(wire::AppSpec::Reader spec, uint64_t timeLimitMs);
uint64_t limitFromScheduler(wire::AppSpec::Reader spec, uint64_t timeLimitMs);
Owned<wire::Ask> askForScheduler(wire::AppSpec::Reader spec, wire::Ask::Reader ask);

}  // namespace heddle
