#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include <absl/container/btree_map.h>

#include "actors/model/features.hpp"
#include "actors/model/gpu_set.hpp"
#include "actors/scheduler/index/vector.hpp"
#include "actors/scheduler/state/common.hpp"

// The index of waiting asks by what they need, which queues/cohorts.hpp keeps.
namespace heddle::scheduler {

// An application's asks are served in this order.
struct AskKey {
  int64_t priority = 0;  // A master's fits in 32 bits.
  uint64_t requestId = 0;

  auto operator<=>(const AskKey&) const = default;
};

// An ask's place among those of its user. The lower goes first.
struct Turn {
  Rank app;
  AskKey ask;

  bool operator==(const Turn&) const = default;
  bool operator<(const Turn& other) const {
    return app.tie == other.app.tie && app == other.app ? ask < other.ask : app < other.app;
  }
};

// Why preemption makes no more room for an ask.
enum class NoPreemption : uint8_t {
  kUnknown,
  kLowUtilisation,
  kNotDue,        // Its queue would pass its guarantee.
  kNotReclaimed,  // It is due, but its queue's settings say not to take it back, or not yet.
  kUserLimit,
  kProtected,  // See isProtected in preemption/stability.hpp.
  kNoVictims,
};

enum class Spread : uint8_t { kAny, kOneNode, kOneRack, kNodesApart, kRacksApart };

// All that decides where a container can go, but for its time limit and the places that it names.
struct Shape {
  Vector need;
  Gpus gpus;
  uint64_t calendarKind = 0;
  Features features = 0;
  Spread spread = Spread::kAny;
  bool gang = false;
  bool forMaster = false;
  bool relax = true;

  // Gangs come first.
  bool operator<(const Shape& other) const {
    if (gang != other.gang) {
      return gang;
    }
    const auto restOf = [](const Shape& shape) {
      return std::tie(shape.calendarKind, shape.features, shape.spread, shape.forMaster,
                      shape.relax, shape.gpus.milli, shape.gpus.type);
    };
    return need == other.need ? restOf(*this) < restOf(other) : AxisByAxis()(need, other.need);
  }
};

// One user's waiting asks that have one shape, and need equally many containers at once. What keeps
// one of them waiting mostly keeps them all, so a pass looks at cohorts and not at asks.
struct Cohort {
  const Shape* shape = nullptr;  // This and `root` are null once it has no ask.
  Ask* root = nullptr;           // Of a tree of its asks by turn. See cohort_tree.hpp.
  int64_t atOnce = 0;
  int64_t containers = 0;     // That its asks want in all.
  uint64_t failedInPass = 0;  // Its gangs could neither start nor reserve in this `gangPass`.
  NoPreemption whyNoVictims = NoPreemption::kUnknown;  // From the last search for one of them.
};

using Cohorts = absl::btree_map<int64_t, std::shared_ptr<Cohort>>;  // Of one shape, by `atOnce`.

// A waiting ask's place in the index.
struct Filing {
  Cohort* cohort = nullptr;  // While this is null, the ask is among its partition's `unfiled`.
  Ask* left = nullptr;
  Ask* right = nullptr;
  Millis shortest = kNever;  // The least `lengthOf`, and the latest `askedAt`, in its subtree.
  Millis newest = 0;
  uint32_t containers = 0;  // Its part of the cohort's.
  uint32_t unfiledAt = 0;
};

// What waits for a user, in a queue, or beneath it.
struct Backlog {
  Vector sum;
  std::optional<Vector> least;  // For each resource, the least that any ask needs at once.
  bool onlyGangs = true;
  Millis shortest = kNever;  // The least `lengthOf`.

  void add(const Backlog& other) {
    if (other.least) {
      sum.add(other.sum);
      least = least ? least->cappedAt(*other.least) : other.least;
      onlyGangs &= other.onlyGangs;
      shortest = std::min(shortest, other.shortest);
    }
  }
};

// One user's part of the index.
struct UserBacklog {
  std::map<Shape, Cohorts> shapes;   // None is empty.
  std::optional<Backlog> summary;    // Of `shapes`. Null once they have changed.
  std::vector<AppShare*> appsInUse;  // Those that use or reserve anything, in no order.
  int64_t gangs = 0;                 // How many are in `shapes`.
  Ask* wokenGang = nullptr;          // See placement/gang_waking.hpp.
  Turn wokenUpTo;
};

}  // namespace heddle::scheduler
