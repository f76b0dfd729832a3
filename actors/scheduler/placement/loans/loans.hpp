#pragma once

#include <absl/container/flat_hash_map.h>

#include "actors/policy/labels.hpp"
#include "actors/scheduler/placement/ledger.hpp"

// The nodes of a label that is lent take work with no label, while their own work leaves them idle.
// Such a container is *borrowed*, and preemption/recall.hpp takes its space back.
namespace heddle::scheduler {

bool isLent(const Partition& partition, wire::Policy::Reader policy);

// Whether any of its own work waits, other than at a limit. If so, it lends nothing.
bool isWantedByOwnWork(const Partition& partition);

BorrowingBar borrowingBarOf(const Ask& ask, wire::Policy::Reader policy);

// What has been borrowed of one partition. Making it visits the nodes that have loans.
class Loans {
public:
  Loans(const Partition& lender, const Ledger& ledger);

  void add(const App& app, const Vector& need);

  [[nodiscard]] int64_t containers() const { return containers_; }
  [[nodiscard]] const absl::flat_hash_map<const App*, Vector>& byApp() const { return byApp_; }
  [[nodiscard]] Vector of(const Queue& queue) const;  // With the queues beneath it.

  // The queue, if any, whose maximum on these nodes would be passed by one more loan to the ask.
  [[nodiscard]] const Queue* maximumPassedBy(const Ask& ask) const;

  // A node with room for that loan, as far afield as the ask's locality waits allow by now. A node
  // that is in the calendar is not lent.
  [[nodiscard]] Node* findNode(const Ask& ask, wire::Policy::Reader policy, Millis now) const;

private:
  const Partition& lender_;
  int64_t containers_ = 0;
  absl::flat_hash_map<const App*, Vector> byApp_;
  absl::flat_hash_map<const Queue*, Vector> byQueue_;
};

// A node's borrowed containers that are not yet victims, in the order in which they are taken back:
// the newest first, and masters last.
std::vector<Allocation*> loansOn(const Node& node);

}  // namespace heddle::scheduler
