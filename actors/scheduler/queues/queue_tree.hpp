#pragma once

#include <deque>

#include "actors/scheduler/state/tables.hpp"

namespace heddle::scheduler {

// The queues of one policy, and what each is due in each partition.
class QueueTree {
public:
  QueueTree(wire::Policy::Reader settings, std::deque<Partition>& partitions, Axes& axes);

  [[nodiscard]] const Policy& policy() const { return policy_; }
  [[nodiscard]] const std::map<std::string, Queue>& queues() const { return queues_; }

  void addPartition(Partition& partition);

  // Makes the leaf if it is not configured: a user's own, or one that a new policy has dropped.
  Queue& leaf(const std::string& path);

  // An application's use moves with it. Its asks must be out of line meanwhile.
  void attach(App& app, Queue& leaf);
  void detach(App& app);
  AppShare& shareOf(App& app, Partition& partition);

  // Shares follow the size of the cluster and the set of queues, and are worked out when next
  // needed.
  void invalidate() { stale_ = true; }
  bool update();  // True if guarantees and limits were worked out anew.

private:
  Queue& add(const std::string& path, Queue* parent);
  static void addShare(Queue& queue, Partition& partition);
  static void join(AppShare& share);
  void resolve(Partition& partition);
  void resolveChildren(Share& parent, const Resources& total);
  void applySettings(Share& share, const Resources& max);
  static void divideFairly(const Share& parent, Vector Share::* target, bool onlyBusy);

  Policy policy_;
  std::deque<Partition>& partitions_;
  Axes& axes_;
  std::map<std::string, Queue> queues_;
  uint64_t lastQueue_ = 0;
  bool stale_ = true;
  bool fairSharesStale_ = true;
};

inline std::vector<Share*> childrenOf(const Share& share) {
  std::vector<Share*> children;
  children.reserve(share.queue->children.size());
  for (const Queue* child : share.queue->children) {
    children.push_back(child->shares[share.partition->number].get());
  }
  return children;
}

}  // namespace heddle::scheduler
