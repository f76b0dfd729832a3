#pragma once

#include <algorithm>
#include <array>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_set.h>

#include "actors/scheduler/state/backlog.hpp"
#include "actors/scheduler/state/calendar.hpp"
#include "actors/scheduler/state/hold.hpp"
#include "actors/scheduler/state/node.hpp"

namespace heddle::scheduler {

// What placement/seats.hpp has counted since the nodes last changed.
struct SeatCounts {
  struct Kind {
    Vector need;
    Features features;
    bool apart;
    bool free;  // Otherwise reservable.

    bool operator<(const Kind& other) const {
      return need == other.need ? std::tie(features, apart, free) <
                                      std::tie(other.features, other.apart, other.free)
                                : AxisByAxis()(need, other.need);
    }
  };

  struct Count {
    int64_t seats = 0;
    bool isWhole = false;  // Otherwise the counting stopped at enough.
  };

  uint64_t asOf = 0;  // The partition's `nodeChanges`.
  absl::btree_map<Kind, Count> byKind;
};

// A search for victims that has failed, and is not yet repeated.
struct PausedSearch {
  Millis failedAt;
  Millis retryAt;
};

// The nodes of one label. Each partition is shared out, placed in and preempted on its own.
struct Partition {
  struct SizeInDemand {
    Vector size;
    uint64_t calendarKind = 0;
    size_t asks = 0;  // Waiting asks of this size. At zero, the bit may go to another size.
    Gpus gpus{};
  };

  std::string label;
  size_t number = 0;  // Its index among the partitions.
  QueueShare* root = nullptr;
  Blocked blockedByRoom;
  SizeSet everBlocked = 0;  // Includes every size that is blocked anywhere in the partition.
  Pool pool;
  FreeSpace reservable;    // Each node's `reservable()`, in the same slots as `pool`.
  Vector total;            // The declared capacity of the nodes that count,
  size_t nodes = 0;        // and their number.
  double smallestMib = 1;  // The memory of the smallest container. Limits are multiples of it.

  // For each resource, the memory that is the same share of `total` as one unit of it. Zero for a
  // resource that is not scheduled.
  std::array<double, Vector::kAxes> mibPerUnit{};

  std::optional<size_t> gpuAxis;
  // Nodes that have a partly taken GPU, by the most that is left of one, and then by number.
  absl::btree_map<std::pair<int64_t, uint32_t>, Node*> sharedGpus;

  int64_t waitingAsks = 0;
  std::vector<SizeInDemand> sizes;   // By bit of a SizeSet. At most kSizeBits.
  WaitList unreservable;             // Asks that wanted a reservation, and got none.
  std::list<Hold> reservations;      // Oldest first.
  ptrdiff_t pinnedReservations = 0;  // How many of `reservations` are pinned.
  std::list<Hold> claims;            // Oldest first.

  Millis nextBackfill = 0;  // No pass of backfill begins before this.

  // What has changed since the cohorts were last read.
  std::vector<Ask*> unfiled;
  std::vector<AppShare*> unfiledApps;

  int64_t timeLimitedAsks = 0;  // Among those that wait.
  int64_t waitingGangs = 0;
  bool gangsDue = true;   // Something has happened that could help a gang that sleeps.
  uint64_t gangPass = 1;  // Rises with each pass of waking them.
  absl::flat_hash_set<UserShare*> usersWithGangs;  // Those who have any in their cohorts.
  SeatCounts seats;

  uint64_t nodeChanges = 1;  // Rises whenever a node's containers, holds or offer change.
  uint64_t askChanges = 0;   // The same, for the waiting asks and whether they are blocked.
  uint64_t steps = 0;        // Asks, cohorts and users read so far. Tests bound the cost by it.
  int64_t privateNodes = 0;  // How many of `nodes` have an `onlyUser`.
  std::optional<Millis> localityWaitSince;  // No earlier than that of any ask that names places.

  uint32_t rounds = 0;                       // Of preemption, so far.
  std::vector<PausedSearch> pausedSearches;  // Those that the last round met.

  // While the calendar has entries, each node is in one zone. The first has those with no entry.
  CalendarTable* calendar = nullptr;
  std::map<Zone::Key, Zone> zones;

  // Waiting asks for the masters of second and later attempts, by application.
  absl::btree_map<uint32_t, Ask*> restartedMasters;

  // Since this time no node or setting has changed, and no queue's demand has grown. kNever from a
  // change until the next round of preemption.
  Millis steadySince = kNever;

  // What a part of this amount is rounded to: whole GPUs are divided into whole GPUs.
  [[nodiscard]] int64_t grainOf(size_t axis, int64_t amount = 0) const {
    return axis == gpuAxis && amount % Gpus::kWhole == 0 ? Gpus::kWhole : 1;
  }

  // The largest share that `amount` is of any scheduled resource, as so many MiB of this partition.
  [[nodiscard]] double dominantShare(const Vector& amount) const {
    const auto along = [&](size_t axis) {
      return static_cast<double>(amount[axis]) * mibPerUnit[axis];
    };
    double most = std::max({0.0, along(kCoresAxis), along(kMemoryAxis)});
    for (size_t axis = kMemoryAxis + 1; axis < amount.width(); ++axis) {
      most = std::max(most, along(axis));
    }
    return most;
  }
};

}  // namespace heddle::scheduler
