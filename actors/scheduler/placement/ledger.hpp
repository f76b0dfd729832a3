#pragma once

#include <deque>
#include <list>
#include <map>
#include <set>
#include <span>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "actors/scheduler/state/allocation_table.hpp"

namespace heddle::scheduler {

// What is on each node: containers, holds, and victims of preemption. Every change to them goes
// through here, which keeps the indexes of free space and the queues' use in step.
class Ledger {
public:
  [[nodiscard]] const std::list<Node>& nodes() const { return nodes_; }
  [[nodiscard]] const std::list<Rack>& racks() const { return racks_; }
  [[nodiscard]] size_t containers() const { return allocations_.size(); }
  Node* findNode(std::string_view name) const;
  Rack* findRack(std::string_view name) const;
  // The name must be new, and the number above all before it. A node must then be offered.
  Node& addNode(const std::string& name, uint32_t number);
  Rack& addRack(const std::string& name, uint32_t number);
  Allocation* find(const ContainerId& id) { return allocations_.find(id); }
  [[nodiscard]] const AllocationTable& allocations() const { return allocations_; }

  // The nodes that have borrowed containers, by number.
  [[nodiscard]] const std::map<uint32_t, Node*>& lenders() const { return lenders_; }

  // Adds or updates a node, and drops its holds. True if any partition's total has changed.
  bool offer(wire::OfferNode::Reader offer, Partition& partition, const Vector& capacity,
             std::unique_ptr<NodeGpus> gpus);
  void setCoresScheduled(bool scheduled);
  // Deletes nodes that are not offered and have no containers, and racks that have no other nodes.
  // No ask may name them. It rebuilds the indexes of free space, so it takes many at once.
  void erase(const std::set<const Location*>& locations, std::deque<Partition>& partitions);

  // It chooses the GPUs, unless `gpuMask` names some that suit.
  Allocation& allocate(const ContainerId& id, Node& node, AppShare& owner,
                       std::shared_ptr<const Request> request, bool borrowed = false,
                       GpuMask gpuMask = 0);
  // Likewise, for a container whose node says that it has others.
  void moveToGpus(Allocation& allocation, GpuMask gpuMask);
  void free(Allocation& allocation);
  // Changes only its cores and its memory. It must not be a master's.
  void resize(Allocation& allocation, const Resources& size);

  // For a change that may let more work start there, though no space was freed.
  void reconsider(Node& node) { onMoreRoom(node); }

  // Takes space on the node, to try an arrangement out, without charging any queue. The caller must
  // undo it with a negative count.
  static void chargeTentatively(const Ask& ask, Node& node, int64_t count);

  // A hold is begun, given its nodes, and then confirmed. It may be dropped at any point.
  static Hold& beginHold(Ask& ask, HoldKind kind);
  static void addToHold(Hold& hold, Node& node, int64_t count);
  void confirm(Hold& hold);
  void drop(Hold& hold);
  void dropHolds(Ask& ask);

  // Marks the hold for another look: enough space may now be empty to place it.
  void markForRecheck(const Hold& hold);
  [[nodiscard]] bool hasNodesToRecheck() const { return !nodesToRecheck_.empty(); }
  std::vector<Node*> takeNodesToRecheck() { return std::exchange(nodesToRecheck_, {}); }

  // The events of kPreemptionTransitions.
  void markVictim(Allocation& victim, Millis killAt, const AppId& claimant);
  static bool markWarned(Allocation& victim);  // False if it is no victim, or is warned already.
  void markKilled(Allocation& victim);
  void reprieve(Allocation& allocation);  // Does nothing if it is no victim, or has been killed.

  // The application for which a victim was chosen.
  [[nodiscard]] AppId claimantOf(const Allocation& victim) const {
    return claimants_.at(victim.id);
  }
  // Those that were reprieved after their warning. They may since have been freed, or marked again.
  std::vector<ContainerId> takeReprieved() { return std::exchange(reprieved_, {}); }

  // Reprieves the victims that no claim needs any more, and drops the claims that cannot be met.
  void reconcileVictims();

  // Adds a victim to its queues' `victimUse`, or takes it away.
  static void chargeAsVictim(const Allocation& allocation, int64_t times);

  // What a node will have left once its victims have gone and its claims are placed.
  static Vector roomAfterPreemption(const Node& node);

  // The victims that have yet to be killed, soonest first.
  [[nodiscard]] const std::set<std::pair<Millis, ContainerId>>& killDeadlines() const {
    return killDeadlines_;
  }

private:
  friend class IgnoredHolds;

  // In ledger_gpus.cpp.
  static void setGpus(Node& node, std::unique_ptr<NodeGpus> gpus);
  static void takeGpus(Allocation& allocation, GpuMask preferred);
  static void releaseGpus(Allocation& allocation);
  static void promiseGpus(Node& node, const Gpus& gpus, int64_t count);

  void addToPools(Node& node, Partition& partition, const std::string& rack);
  static void addSlots(Node& node);
  static void indexFeatures(const Node& node);
  void setCapacity(Node& node) const;
  static void reindex(Node& node);
  void onMoreRoom(Node& node);
  static void setIgnored(const Hold& hold, bool ignored);
  void unlink(const Hold& hold);
  bool unmarkVictim(Allocation& victim, PreemptionEvent event);

  std::list<Node> nodes_;  // Both are in the order of their numbers.
  std::list<Rack> racks_;
  uint32_t lastNode_ = 0;
  uint32_t lastRack_ = 0;
  absl::flat_hash_map<std::string, Node*> nodesByName_;
  absl::flat_hash_map<std::string, Rack*> racksByName_;
  AllocationTable allocations_;
  std::map<uint32_t, Node*> lenders_;
  std::set<std::pair<Millis, ContainerId>> killDeadlines_;
  absl::flat_hash_map<ContainerId, AppId> claimants_;  // One for each victim.
  std::vector<ContainerId> reprieved_;
  std::vector<Node*> nodesToRecheck_;    // Their holds may be ready.
  std::vector<Node*> nodesToReconcile_;  // Their victims may no longer match their claims.
  bool coresScheduled_ = true;
};

// While this lives, the space of these holds counts as free. They must not change meanwhile.
class IgnoredHolds {
public:
  explicit IgnoredHolds(std::span<Hold* const> holds) : holds_(holds) { setIgnored(true); }
  IgnoredHolds(const IgnoredHolds&) = delete;
  IgnoredHolds& operator=(const IgnoredHolds&) = delete;
  ~IgnoredHolds() { setIgnored(false); }

private:
  void setIgnored(bool ignored) const {
    for (const Hold* hold : holds_) {
      Ledger::setIgnored(*hold, ignored);
    }
  }

  std::span<Hold* const> holds_;
};

}  // namespace heddle::scheduler
