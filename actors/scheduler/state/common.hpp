#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "actors/scheduler/index/tournament_tree.hpp"

namespace heddle::scheduler {

using Millis = int64_t;
constexpr Millis kNever = INT64_MAX;
constexpr int64_t kUnlimited = INT64_MAX / 4;  // An amount that can be added to without overflow.
constexpr uint32_t kNotListed = UINT32_MAX;    // In place of an index.

struct Allocation;
struct App;
struct AppShare;
struct Ask;
struct Hold;
struct Node;
struct Partition;
struct Queue;
struct QueueShare;
struct UserCap;
struct UserShare;
struct Zone;

// Asks to retry when some event happens. An entry may be repeated, or outlive its ask.
using WaitList = std::vector<std::weak_ptr<Ask>>;

// The low bits of a SizeSet each stand for one of Partition::sizes. The top two are special.
constexpr size_t kSizeBits = 62;
constexpr SizeSet kOtherSizes = SizeSet{1} << kSizeBits;  // Gangs, and sizes that have no bit.
constexpr SizeSet kMayReserve = kOtherSizes << 1U;        // An ask that could use a reservation.

// What is known not to fit within some limit, and is not tried again until that limit eases.
struct Blocked {
  SizeSet sizes = 0;  // Never includes kOtherSizes.
  WaitList asks;      // Those that a bit cannot stand for, but for gangs that sleep.
};

}  // namespace heddle::scheduler
