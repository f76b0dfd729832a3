#include "actors/scheduler/preemption/ideal_shares.hpp"

#include <cmath>

#include "actors/policy/shares.hpp"
#include "actors/scheduler/queues/limits.hpp"
#include "actors/scheduler/queues/queue_tree.hpp"

namespace heddle::scheduler {
namespace {

class Divider {
public:
  Divider(const Demand& demand, wire::Preemption::Reader settings)
      : demand_(demand), settings_(settings) {}

  Standings run(const Partition& partition) {
    survey(*partition.root).ideal = partition.total;
    divide(*partition.root);
    return std::move(standings_);
  }

private:
  Standing& survey(const Share& share) {
    Standing& standing = standings_[&share];
    standing.used = share.used.without(share.reserved);
    standing.guarantee = guaranteeOf(share);
    if (const auto pending = demand_.find(&share); pending != demand_.end()) {
      standing.pending = pending->second;
    }
    const Vector excess = standing.used.without(standing.guarantee);
    Vector takeable =
        share.rules.getPreemptable() && share.queue->children.empty() ? excess : Vector();
    for (const Share* child : childrenOf(share)) {
      const Standing& below = survey(*child);
      standing.pending.add(below.pending.cappedAt(child->max.without(below.used)));
      takeable.add(below.used.without(below.guarantee).without(below.shielded));
    }
    standing.shielded = excess.without(takeable);
    return standing;
  }

  void divide(const Share& parent) {
    const auto children = childrenOf(parent);
    for (size_t axis = 0; !children.empty() && axis < parent.partition->total.width(); ++axis) {
      divideAxis(parent, children, axis);
    }
    for (const Share* child : children) {
      divide(*child);
    }
  }

  void divideAxis(const Share& parent, const std::vector<Share*>& children, size_t axis) {
    std::vector<int64_t> ideals;
    for (const Share* child : children) {
      const Standing& standing = standings_[child];
      ideals.push_back(
          std::min(standing.used[axis], standing.guarantee[axis] + standing.shielded[axis]));
    }
    const auto offer = [&](bool toAll, bool pastGuarantee) {
      std::vector<Claimant> claimants;
      for (size_t index = 0; index < children.size(); ++index) {
        const Standing& standing = standings_[children[index]];
        int64_t most =
            std::min(children[index]->max[axis], standing.used[axis] + standing.pending[axis]);
        // Queues that have their guarantees do not take from each other.
        if (!pastGuarantee &&
            (children[index]->queue->children.empty() || !settings_.getBalanceParents())) {
          most = std::min(most, std::max(standing.guarantee[axis], standing.used[axis]));
        }
        const int64_t weight =
            standing.guarantee[axis] == 0 && toAll ? 1 : standing.guarantee[axis];
        claimants.push_back({static_cast<double>(weight), static_cast<double>(ideals[index]),
                             static_cast<double>(std::max(most, ideals[index]))});
      }
      ideals = waterFill(standings_[&parent].ideal[axis], claimants);
    };
    offer(false, false);
    offer(true, false);
    if (parent.parent != nullptr) {
      offer(true, true);  // A parent's due goes to whichever of its children can use it.
    }
    for (size_t index = 0; index < children.size(); ++index) {
      standings_[children[index]].ideal.set(axis, ideals[index]);
    }
  }

  const Demand& demand_;
  wire::Preemption::Reader settings_;
  Standings standings_;
};

}  // namespace

Vector withinUserLimit(const UserShare& user, const Vector& pending) {
  if (!user.leaf->limitsUsers) {
    return pending;
  }
  const Partition& partition = *user.leaf->partition;
  const double room = userLimit(user, pending) - partition.measure(user.used);
  const double fraction = std::clamp(room / std::max(1.0, partition.measure(pending)), 0.0, 1.0);
  Vector cut;
  for (size_t axis = 0; axis < pending.width(); ++axis) {
    cut.set(axis, std::llround(static_cast<double>(pending[axis]) * fraction));
  }
  return cut;
}

Standings idealShares(const Partition& partition, const Demand& demand,
                      wire::Preemption::Reader settings) {
  return Divider(demand, settings).run(partition);
}

}  // namespace heddle::scheduler
