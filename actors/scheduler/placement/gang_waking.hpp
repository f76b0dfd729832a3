#pragma once

#include "actors/scheduler/state/tables.hpp"

// A gang that can neither start nor reserve sleeps: it is blocked, and on no wait list. Whatever
// could help one sets its partition's `gangsDue`, which begins a pass. That wakes each user's first
// gang that has a chance, and once it has had its turn, their next. The others are never read.
namespace heddle::scheduler {

// Begins a pass if one is due. Call it before choosing each ask.
void wakeGangs(Partition& partition);

// For a gang that has neither started nor reserved in its turn. The pass skips those like it.
void noteFailure(Ask& gang);

// Goes on with the pass, once the user's `wokenGang` has had its turn.
void wakeNextGang(UserShare& user);

}  // namespace heddle::scheduler
