#pragma once

#include <deque>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "actors/scheduler/state/allocation_table.hpp"

namespace heddle::scheduler {

// What is on each node: containers, space that is held, and containers marked for preemption. Every
// change goes through here, which keeps the indexes of free space and the queues' use in step.
class Ledger {
public:
  [[nodiscard]] const std::deque<Node>& nodes() const { return nodes_; }
  [[nodiscard]] const std::deque<Rack>& racks() const { return racks_; }
  [[nodiscard]] size_t containers() const { return allocations_.size(); }
  Node* findNode(std::string_view name) const;
  Rack* findRack(std::string_view name) const;
  Rack& rackNamed(const std::string& name);  // Made if need be.
  Allocation* find(const ContainerId& id) { return allocations_.find(id); }
  [[nodiscard]] const Allocations& allocations() const { return allocations_; }

  // True if the partitions' totals have changed.
  bool offer(wire::OfferNode::Reader offer, Partition& partition, const Vector& capacity);
  void countCores(bool counted);

  Allocation& allocate(const ContainerId& id, Node& node, AppShare& owner,
                       std::shared_ptr<const Request> request);
  void free(Allocation& allocation);

  // For trying an arrangement out: nobody is told, and it must be undone with a negative count.
  static void pencilIn(const Ask& ask, Node& node, int64_t count);
  static void lift(const Hold& hold, bool lifted);

  static Hold& beginHold(Ask& ask, bool preempts);
  static void addSeats(Hold& hold, Node& node, int64_t count);
  void confirm(Hold& hold);
  void stir(const Hold& hold);  // It may be ready.
  void drop(Hold& hold);
  void dropHolds(Ask& ask);

  // Undoes a hold that was never confirmed. Nothing was set aside for its sake, so nobody is woken.
  void abandon(Hold& hold);

  void condemn(Allocation& victim, Millis killAt);
  void reprieveUnlessKilled(Allocation& allocation);

  // If it is condemned, adds it to what its queues are about to lose.
  static void countAsLeaving(const Allocation& allocation, int64_t times);

  // Reprieves the victims that holds no longer need, and drops holds that can no longer be met.
  void reconcileVictims();

  // What a node will have once its victims have gone and its preemptors have come.
  static Vector prospect(const Node& node);

  [[nodiscard]] const std::set<std::pair<Millis, ContainerId>>& condemned() const {
    return condemned_;
  }
  void markKilled(Allocation& victim);

  // Nodes with holds whose room has grown since this was last called.
  std::vector<Node*> takeStirred() { return std::exchange(stirred_, {}); }
  [[nodiscard]] bool isStirred() const { return !stirred_.empty(); }

private:
  Node& nodeNamed(const std::string& name);
  void enrol(Node& node, Partition& partition, const std::string& rack);
  void setCapacity(Node& node) const;
  static void reindex(Node& node);
  void roomGrew(Node& node);
  void reprieve(Allocation& victim);

  std::deque<Node> nodes_;
  std::deque<Rack> racks_;
  absl::flat_hash_map<std::string, Node*> nodesByName_;
  absl::flat_hash_map<std::string, Rack*> racksByName_;
  Allocations allocations_;
  std::set<std::pair<Millis, ContainerId>> condemned_;  // Until they are killed.
  std::vector<Node*> stirred_;
  std::vector<Node*> unsettled_;
  bool coresCount_ = true;
};

}  // namespace heddle::scheduler
