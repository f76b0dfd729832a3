#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "actors/model/features.hpp"
#include "actors/model/gpu_set.hpp"
#include "actors/scheduler/index/free_space.hpp"
#include "actors/scheduler/state/common.hpp"

namespace heddle::scheduler {

// A set of nodes, indexed by free space.
struct Pool {
  FreeSpace space;
  // By slot of `space`. A node that moves away stays listed, with no free space in its slot.
  std::vector<Node*> nodes;
};

// A node or a rack, as an ask may name it.
struct Location {
  std::string name;
  uint32_t number = 0;  // From 1, in the order in which nodes, or racks, were added.
  WaitList watchers;    // Asks that name it, and found it full.
};

struct Rack : Location {
  std::map<size_t, Pool> pools;  // By the partition's number.
  WaitList namedBy;              // Includes every ask that points to it.
};

// See node_gpus.hpp.
struct NodeGpus {
  GpuSet taken;  // By the node's `allocations`.
  size_t axis = 0;
  // What its `held`, and any tentative part of its `used`, is made of. No count is zero.
  std::vector<std::pair<Gpus, int64_t>> promised{};
  int64_t spare = 0;  // Its key in Partition::sharedGpus. Zero if it is not there.
};

// Only the Ledger changes a node's use.
struct Node : Location {
  Vector used;               // The sum of `allocations`.
  Vector capacity;           // As `declared`, but with unlimited cores if only memory is scheduled.
  Vector held;               // The sum of the parts of `holds` that are on this node.
  bool schedulable = false;  // It is running, and takes new containers.
  bool reservableGrew = false;  // `reservable()` may have grown since waiting asks were last told.
  Features features = 0;        // Those that it has.
  Partition* partition = nullptr;
  size_t slot = 0;  // In the partition's pool.
  Pool* rackPool = nullptr;
  size_t rackSlot = 0;  // In `rackPool`.
  Rack* rack = nullptr;
  Zone* zone = nullptr;                  // Null while the calendar is empty.
  size_t zoneSlot = 0;                   // In its zone's pool.
  std::string onlyUser;                  // If not empty, only this user's containers may run here.
  std::vector<Allocation*> allocations;  // In no order.
  std::vector<Hold*> holds;              // Oldest first.
  std::vector<Allocation*> victims;  // Those of `allocations` that are victims, oldest mark first.

  // Few placements read the fields below, so they are not prefetched.
  Vector masters;   // The part of `used` that is masters, which no reservation can wait for.
  Vector claimed;   // The part of `held` that is claims, even while those are ignored.
  Vector declared;  // The capacity that the node reported.
  bool countsInTotal = false;      // `declared` is part of its partition's total.
  WaitList namedBy;                // Includes every ask that points to it.
  int64_t loans = 0;               // How many of `allocations` are borrowed.
  std::unique_ptr<NodeGpus> gpus;  // Null unless it lists some.

  // What no container uses, whether or not it is held.
  [[nodiscard]] Vector unused() const { return schedulable ? capacity.without(used) : Vector(); }

  // What is neither used nor held.
  [[nodiscard]] Vector free() const { return holds.empty() ? unused() : unused().without(held); }

  // The most that a new reservation could wait for here.
  [[nodiscard]] Vector reservable() const {
    return schedulable && holds.empty() ? capacity.without(masters) : Vector();
  }
};

}  // namespace heddle::scheduler
