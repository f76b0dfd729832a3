#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include "actors/model/ids.hpp"
#include "actors/model/needs.hpp"
#include "actors/model/owned.hpp"
#include "actors/scheduler/index/vector.hpp"
#include "actors/scheduler/state/backlog.hpp"
#include "actors/scheduler/state/node.hpp"
#include "schema/scheduler.capnp.h"

namespace heddle::scheduler {

// That of every growth, which therefore comes before the application's other asks.
constexpr int64_t kGrowthPriority = int64_t{INT32_MIN} - 1;

// What each container of an ask is like. It never changes, and those containers share it.
struct Request : Needs {
  Vector need;  // The same amounts as `size`.
  AskKey key;
  bool forMaster = false;
  // Set for a growth: an ask whose size is added to this container, and which names only its node.
  std::optional<ContainerId> grows{};
  Gpus gpus{};  // Those of `size`.
};

// The standard base's destructor is protected, which would keep engine_copy.cpp from counting the
// fields of Ask.
struct SharedAsk : std::enable_shared_from_this<Ask> {};

// A number of like containers that an application wants. It is "waiting" while that number is above
// zero and the application is running.
struct Ask : SharedAsk {
  // How many of the containers are wanted on one node, or in one rack.
  struct Preference {
    Location* location = nullptr;
    uint32_t count = 0;  // Never zero.
    bool relax = true;
    bool watched = false;  // The ask is among the location's watchers. If not, it is untried.
  };

  std::shared_ptr<const Request> request;
  AppShare* owner = nullptr;
  int64_t count = 0;                            // Still to be placed.
  absl::btree_map<uint32_t, Preference> hosts;  // By Location::number.
  absl::btree_map<uint32_t, Preference> racks;
  std::vector<Node*> untriedHosts;  // Includes every one of `hosts` that is not watched.
  std::vector<Rack*> untriedRacks;
  Millis askedAt = 0;            // When `count` last rose from zero.
  Millis localityWaitSince = 0;  // The same, or when it last got a container on one of `hosts`.
  Millis retryAt = kNever;       // When the Placer will unblock it, as a locality wait ends.

  std::optional<uint32_t> slot;  // In its owner's `asks`, exactly while it is waiting.
  SizeSet sizeBit = 0;           // One bit, valid while it is waiting.
  // The same for waiting asks that the calendar treats alike. Zero if no entry concerns it.
  uint64_t calendarKind = 0;
  bool relax = true;     // It may run on nodes that it does not name.
  bool blocked = false;  // It is not tried until some event unblocks it.
  bool mayReserve = true;
  uint32_t countedAtOnce = 0;  // Its containers, as its user's `neededAtOnce` has them. Else zero.
  std::vector<Hold*> holds;    // One reservation, or claims. Never more of them than `count`.
  // When it first had a reservation since it was last given a container. kNever until then.
  Millis reservingSince = kNever;
  int64_t countedMib = 0;  // Its part of its owner's `waitingMib`.
  Filing filing;

  // The rest is about preemption.
  uint32_t roundsBefore = 0;  // Its partition's `rounds` when it began to wait.
  NoPreemption whyNoVictims = NoPreemption::kUnknown;  // From its last search, if that failed.
  std::optional<NoPreemption> whyNoneFromUsers;  // If its leaf's last round of that reached it.
  Millis searchFailedAt = 0;                     // When a search for victims last found none.
  Millis searchBackoff = 0;                      // How long after that the next search may begin.
  // That search would also have failed for asks of its shape that were made before this time, and
  // need at least so many containers at once.
  Millis searchCovers = 0;
  uint32_t searchRulesOut = 0;

  // What it counts for against limits::kAsksPerApp.
  [[nodiscard]] size_t entries() const { return (count > 0 ? 1 : 0) + hosts.size() + racks.size(); }

  // How many containers must be placed at once.
  [[nodiscard]] int64_t containersAtOnce() const { return request->gang ? count : 1; }
};

// One application's part of one partition.
struct AppShare {
  Vector used;  // By its containers and reservations.
  App* app = nullptr;
  Partition* partition = nullptr;
  UserShare* user = nullptr;
  size_t slot = 0;           // In the user's `apps`.
  TournamentTree<Ask> asks;  // Those that are waiting.
  int64_t waitingMib = 0;    // The memory of all the containers that those want.

  uint32_t unfiledAt = kNotListed;  // In its partition's `unfiledApps`.
  uint32_t inUseAt = kNotListed;    // In its user's `appsInUse`.
  Rank filedRank;                   // By which its asks stand in their cohorts.
};

struct App {
  AppId id;
  uint32_t attempt = 0;
  int32_t priority = 0;      // Among its user's applications of one precedence.
  int32_t precedence = 0;    // What `priority` counts for against other users, in its queue.
  bool passesUsers = false;  // Whoever set `priority` may put work before other users'.
  bool running = false;      // Activation has let it past the limits on applications and masters.
  bool removed = false;      // It is kept only until its last container is freed.
  uint64_t containersGranted = 0;  // In this attempt.
  std::string user;
  UserCap* cap = nullptr;  // Null unless its user is capped.
  absl::btree_map<AskKey, std::shared_ptr<Ask>> asks;
  size_t askEntries = 0;                 // The sum of the asks' `entries()`.
  std::vector<Allocation*> allocations;  // In no order.
  absl::btree_set<std::string> avoided;  // Names of nodes and racks.

  // Few placements read the fields below, so they are not prefetched.
  Queue* queue = nullptr;                         // A leaf.
  std::vector<std::unique_ptr<AppShare>> shares;  // For the partitions that it has used.

  // For each group, how many containers it has or holds on each node, or in each rack. No zeros.
  std::map<std::string, std::map<uint32_t, int64_t>> groups;

  Partition* masterPartition = nullptr;  // Null unless its master needs a container.
  AppShare* masterShare = nullptr;       // Its share of `masterPartition`.
  Vector masterNeed;
  Millis extraGraceMs = 0;                 // What its own grace adds to kUsualGrace.
  std::optional<std::string> workerLabel;  // For its headroom, in place of its queue's default.

  // For Allocation::endsBy. A limit of zero is none.
  [[nodiscard]] Millis endOfRun(Millis startedAt, Millis timeLimitMs) const {
    return timeLimitMs > 0 ? startedAt + timeLimitMs + extraGraceMs : kNever;
  }
};

}  // namespace heddle::scheduler
