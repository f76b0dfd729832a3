#pragma once

#include <cstdint>

#include "actors/scheduler/state/tables.hpp"

// Bounds on how many containers of a shape could go somewhere at once. They go by amounts, features
// and keeping apart, so a search may find fewer, but never more. Work that needs more is not tried.
namespace heddle::scheduler {

enum class Space : uint8_t { kFree, kReservable };

// In the whole partition. It may stop counting at `enough`. The count is kept until the partition
// changes, so it must not be asked for while a hold is tentative or ignored.
int64_t seatsIn(Space space, Partition& partition, const Shape& shape, int64_t enough);

// What the hold's idle space would add to the free seats.
int64_t idleSeatsOf(const Hold& hold, const Shape& shape);

// What the hold's nodes would have once all but their masters had ended.
int64_t drainedSeatsOf(const Hold& hold, const Shape& shape);

}  // namespace heddle::scheduler
