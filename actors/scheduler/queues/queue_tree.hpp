#pragma once

#include <deque>

#include "actors/scheduler/index/axes.hpp"
#include "actors/scheduler/queues/past_use_table.hpp"
#include "actors/scheduler/state/tables.hpp"

namespace heddle::scheduler {

// The queues of one policy, and what each is due in each partition.
class QueueTree {
public:
  QueueTree(wire::Policy::Reader settings, std::deque<Partition>& partitions, Axes& axes,
            PastUseTable& pastUse);

  [[nodiscard]] const Policy& policy() const { return policy_; }
  [[nodiscard]] const std::map<std::string, Queue>& queues() const { return queues_; }

  void addPartition(Partition& partition);
  // Hands a partition that nothing uses to another label.
  void relabel(Partition& partition, std::string_view label);

  // Makes the leaf if it is not configured: a user's own, or one that a new policy has dropped.
  Queue& leaf(const std::string& path);

  // An application's use moves with it. None of its asks may be waiting meanwhile.
  void attach(App& app, Queue& leaf);
  void detach(App& app);
  AppShare& shareOf(App& app, Partition& partition);

  // For when nodes or queues have changed. The next `update` works out every share again.
  void invalidate() { stale_ = true; }
  bool update();  // True if guarantees and limits were worked out anew.

private:
  Queue& add(const std::string& path, Queue* parent);
  void addShare(Queue& queue, Partition& partition);
  void join(AppShare& share);
  void resolve(Partition& partition);
  void resolveChildren(QueueShare& parent, const Resources& total);
  void applySettings(QueueShare& share, const Resources& max);
  static void divideFairly(const QueueShare& parent, Vector QueueShare::* target,
                           bool onlyWithApps);

  Policy policy_;
  std::deque<Partition>& partitions_;
  Axes& axes_;
  PastUseTable& pastUse_;
  std::map<std::string, Queue> queues_;
  uint64_t lastQueue_ = 0;
  bool stale_ = true;
  bool fairSharesStale_ = true;
};

}  // namespace heddle::scheduler
