#pragma once

#include <cmath>
#include <list>
#include <optional>
#include <set>

#include <absl/container/btree_map.h>

#include "actors/model/ids.hpp"
#include "actors/policy/policy.hpp"
#include "actors/scheduler/index/free_space.hpp"
#include "actors/scheduler/index/tournament_tree.hpp"
#include "schema/scheduler.capnp.h"

// The scheduler's tables. Nodes of one label form a partition, and in each partition turns are
// taken down a tree of lines: queues, then a leaf's users, their applications, and at last the
// asks.
namespace heddle::scheduler {

using Millis = int64_t;
constexpr Millis kNever = INT64_MAX;
constexpr int64_t kBoundless = INT64_MAX / 4;  // An amount that leaves room to add to.

struct Allocation;
struct App;
struct AppShare;
struct Ask;
struct Hold;
struct Node;
struct Partition;
struct Queue;
struct Share;
struct UserShare;

// Asks set aside until something happens that could help them.
using Sleepers = std::vector<std::weak_ptr<Ask>>;

constexpr size_t kShapeBits = 62;
constexpr Shapes kOtherShapes = Shapes{1}
                                << kShapeBits;      // Shared by all that have no bit of their own.
constexpr Shapes kMayReserve = kOtherShapes << 1U;  // Not a shape: could use a reservation.

// What is known not to get past some limit, until that eases.
struct Gate {
  Shapes closed = 0;
  Sleepers sleepers;
};

struct Pool {
  FreeSpace space;
  std::vector<Node*> nodes;
};

// A node or a rack.
struct Place {
  std::string name;
  uint32_t number = 0;
  Sleepers watchers;  // Asks that name it, and found it full.
};

struct Rack : Place {
  std::map<size_t, Pool> pools;  // By partition.
};

struct Node : Place {
  Vector used;
  Vector capacity;  // With cores that are not counted made boundless.
  Vector held;      // For reservations and preemptors.
  bool offering = false;
  bool moreReservable = false;  // Since its room was last announced.
  Partition* partition = nullptr;
  size_t slot = 0;
  Pool* rackPool = nullptr;
  size_t rackSlot = 0;
  Rack* rack = nullptr;
  std::string onlyUser;
  std::vector<Allocation*> allocations;
  std::vector<Hold*> holds;          // Oldest first.
  std::vector<Allocation*> victims;  // In the order they were warned.

  // Few placements read the rest.
  Vector masters;  // These last as long as their applications, so nothing waits for them.
  Vector declared;
  bool counted = false;

  [[nodiscard]] Vector unused() const { return offering ? capacity.without(used) : Vector(); }
  [[nodiscard]] Vector free() const { return holds.empty() ? unused() : unused().without(held); }
  [[nodiscard]] Vector reservable() const {
    return offering && holds.empty() ? capacity.without(masters) : Vector();
  }
};

// Space kept for an ask: a reservation, which waits for it to come free, or what preemption clears.
struct Hold {
  struct Seats {
    Node* node;
    int64_t count;
  };

  Ask* ask = nullptr;
  bool preempts = false;
  std::vector<Seats> seats{};
  int64_t count = 0;
  bool forStarter = false;
  bool tied = false;  // A reservation for work that may go only where it has named.
  Vector queueUse{};  // When the claim was made,
  Vector queueDue{};  // and the queue's ideal share then.
  std::vector<ContainerId> limitVictims{};  // Evicted for room under a maximum, not on its nodes.
  std::list<Hold>::iterator self{};
};

struct Partition {
  struct Shape {
    Vector size;
    size_t asks = 0;
  };

  std::string label;
  size_t number = 0;
  Share* root = nullptr;
  Gate room;
  Shapes everClosed = 0;  // At any gate, since all were last opened.
  Pool pool;
  FreeSpace reservable;  // In the pool's slots.
  Vector total;
  size_t nodes = 0;
  double smallest = 1;  // The memory of the smallest container: limits are multiples of it.
  std::array<double, Vector::kAxes> worth{};  // Of one unit, in MiB; zero if it is not counted.
  int64_t waitingAsks = 0;
  std::vector<Shape> shapes;
  Sleepers unreservable;
  std::list<Hold> reservations;
  ptrdiff_t tiedReservations = 0;
  std::list<Hold> claims;
  absl::btree_map<std::tuple<int64_t, uint32_t, int32_t, uint64_t>, Ask*> timeLimited;
  absl::btree_map<uint32_t, Ask*> laterMasters;  // Waiting masters of second and later attempts.

  // No node or rule has changed since then, and no queue's demand has grown.
  Millis steadySince = kNever;

  // The dominant share, as so many MiB of this partition. With only memory counted, it is the
  // memory.
  [[nodiscard]] double measure(const Vector& amount) const {
    const auto along = [&](size_t axis) { return static_cast<double>(amount[axis]) * worth[axis]; };
    double most = std::max({0.0, along(kCoresAxis), along(kMemoryAxis)});
    for (size_t axis = kMemoryAxis + 1; axis < amount.width(); ++axis) {
      most = std::max(most, along(axis));
    }
    return most;
  }
};

struct Queue {
  std::string path;
  QueueSettings settings;
  uint64_t number = 0;
  Queue* parent = nullptr;
  std::vector<Queue*> children;
  std::vector<std::unique_ptr<Share>> shares;  // By partition.
  int64_t apps = 0;                            // This and the next count the whole subtree.
  int64_t runningApps = 0;
};

// One queue's part of one partition.
struct Share {
  Vector used;  // Reservations count.
  Share* parent = nullptr;
  Partition* partition = nullptr;
  size_t slot = 0;
  Line<Share> children;
  Line<UserShare> users;
  bool stale = false;  // Its place in its parent's line has yet to be stated again.
  std::vector<Share*> staleChildren;
  Gate gate;
  std::vector<Hold*> reservations;
  bool hasReserved = false;  // One of those is not tied.

  // From the settings, in the form that each placement needs.
  wire::Order orderedBy = wire::Order::FIFO;  // Among its siblings.
  wire::Order order = wire::Order::FIFO;
  bool limitsUsers = false;
  bool capped = false;  // Its maximum is less than its partition.
  bool pack = false;
  int64_t priority = 0;
  double weight = 0;
  double guaranteed = 0;
  double owedUpTo = HUGE_VAL;  // The load past which its next container would pass its guarantee.
  double minimum = 0;
  uint64_t tie = 0;
  double minUserShare = 1;
  double userLimitFactor = -1;
  Vector max;

  Vector claimed;  // By preemptors. It counts against the maximum for everyone else.
  std::vector<UserShare*> blockedUsers;
  Vector waitingUsersUse;
  double waitingUsersWeight = 0;
  int64_t waitingUsers = 0;
  Millis starvedSince = kNever;

  // No placement reads the rest.
  Queue* queue = nullptr;
  wire::Queue::Reader rules;
  Vector guarantee;
  Vector minShare;
  Vector fairShare;  // Among the siblings that have applications.
  Vector reserved;
  Vector leaving;  // Warned of preemption.
  Vector masters;
  Vector mastersLeaving;
  Vector demand;  // What it used and waited for at the last round, up to its guarantee.
  Vector peak;    // The most that it has had or claimed since its partition's `steadySince`.
  std::map<std::string, UserShare> byUser;
};

struct UserShare {
  Vector used;
  Share* leaf = nullptr;
  size_t slot = 0;
  Line<AppShare> apps;
  int64_t waitingAsks = 0;
  bool blocked = false;
  double weight = 1;
  int64_t appCount = 0;
  Vector masters;
};

struct AppShare {
  Vector used;
  App* app = nullptr;
  Partition* partition = nullptr;
  UserShare* user = nullptr;
  size_t slot = 0;
  Line<Ask> asks;
};

// Asks are served in this order within an application.
struct AskKey {
  int32_t priority = 0;
  uint64_t requestId = 0;

  auto operator<=>(const AskKey&) const = default;
};

// What each container of an ask is like.
struct Request {
  Vector need;
  Resources size;
  AskKey key;
  Millis timeLimit = 0;
  Owned<wire::Group> group{};
  bool forMaster = false;
  bool gang = false;
};

// Why the last round of preemption that looked at an ask made no more room for it.
enum class Unhelped : uint8_t {
  kUnknown,
  kLowUtilisation,
  kNotDue,
  kNotReclaimed,  // It is due, but its queue's settings say not to take it back, or not yet.
  kUserLimit,
  kLeftToRun,
  kNoVictims,
};

struct Ask : std::enable_shared_from_this<Ask> {
  struct Wanted {
    Place* place = nullptr;
    uint32_t count = 0;
    bool relax = true;
    bool watched = false;  // Otherwise it is among the untried.
  };

  std::shared_ptr<const Request> request;
  AppShare* owner = nullptr;
  int64_t count = 0;
  bool relax = true;
  absl::btree_map<uint32_t, Wanted> hosts;
  absl::btree_map<uint32_t, Wanted> racks;
  std::vector<Node*> untriedHosts;
  std::vector<Rack*> untriedRacks;
  Millis askedAt = 0;
  Millis since = 0;  // When it began to wait for its hosts.
  Millis alarm = kNever;

  std::optional<size_t> slot;  // In line while it wants any, and its application may run.
  Shapes shape = 0;
  bool asleep = false;
  bool mayReserve = true;
  bool reservesInVain = false;  // What it gathered would be preempted.
  Unhelped unhelped = Unhelped::kUnknown;
  std::vector<Hold*> holds;
  Millis thwartedAt = 0;  // When a search for victims last found none,
  Millis rest = 0;        // and how long the next one waits.

  [[nodiscard]] size_t entries() const { return (count > 0 ? 1 : 0) + hosts.size() + racks.size(); }

  // How many must be placed at once.
  [[nodiscard]] int64_t batch() const { return request->gang ? count : 1; }
};

struct App {
  AppId id;
  uint32_t attempt = 0;
  int32_t priority = 0;
  bool running = false;  // Past the limits on applications and masters.
  bool removed = false;  // Kept only until its last container is freed.
  uint64_t containersGranted = 0;
  std::string user;
  absl::btree_map<AskKey, std::shared_ptr<Ask>> asks;
  size_t askEntries = 0;
  std::vector<Allocation*> allocations;
  std::set<std::string> avoided;

  // Few placements read the rest.
  Queue* queue = nullptr;
  std::vector<std::unique_ptr<AppShare>> shares;
  std::map<std::string, std::map<uint32_t, int64_t>> groups;  // Containers and holds, by place.
  Partition* masterPartition = nullptr;                       // If its master needs a container.
  AppShare* masterShare = nullptr;
  Vector masterNeed;
};

struct Allocation {
  ContainerId id;
  Node* node = nullptr;
  AppShare* owner = nullptr;
  std::shared_ptr<const Request> request;
  size_t indexInNode = 0;
  size_t indexInApp = 0;
  uint32_t groupPlace = 0;
  Millis startedAt = 0;
  Millis endsBy = kNever;
  Millis killAt = kNever;  // Set while it is a victim.
  bool killed = false;
  bool forLimit = false;  // One of a hold's limitVictims.
  bool spared = false;    // Its queue is guaranteed less than this, and it is all that queue got.
};

inline Share& leafOf(const Ask& ask) {
  return *ask.owner->user->leaf;
}

inline Share& leafOf(const Allocation& allocation) {
  return *allocation.owner->user->leaf;
}

// What preemption defends. Under fair sharing, that depends on which queues are busy.
inline const Vector& guaranteeOf(const Share& share) {
  return share.orderedBy == wire::Order::FIFO ? share.guarantee : share.fairShare;
}

inline bool isWithin(const Share* share, const Share* ancestor) {
  while (share != nullptr && share != ancestor) {
    share = share->parent;
  }
  return share != nullptr;
}

}  // namespace heddle::scheduler
