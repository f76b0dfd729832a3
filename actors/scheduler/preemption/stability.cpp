#include "actors/scheduler/preemption/stability.hpp"

#include "actors/scheduler/queues/blocking.hpp"
#include "actors/scheduler/queues/ranking.hpp"

namespace heddle::scheduler {
namespace {

constexpr Millis kShortestProtection = 60'000;

// What waits in a queue, or beneath it.
struct Backlog {
  Vector sum;
  std::optional<Vector> least;  // For each resource, the least that any ask needs at once.
  bool onlyGangs = true;

  void add(const Backlog& other) {
    if (other.least) {
      sum.add(other.sum);
      least = least ? least->cappedAt(*other.least) : other.least;
      onlyGangs &= other.onlyGangs;
    }
  }
};

class DemandReview {
public:
  DemandReview(Partition& partition, Ledger& ledger) : partition_(partition), ledger_(ledger) {}

  void run(std::span<Ask* const> waiting, Millis now) {
    for (const Ask* ask : waiting) {
      const Vector& need = ask->request->need;
      backlogs_[&leafOf(*ask)].add(
          {Vector().plus(need, std::min<int64_t>(ask->count, limits::kTasks)),
           Vector().plus(need, ask->containersAtOnce()), ask->request->gang});
    }
    visit(*partition_.root);
    const bool changed = grew_ || partition_.steadySince == kNever;
    partition_.steadySince = changed ? now : partition_.steadySince;
    for (QueueShare* leaf : leaves_) {
      leaf->peak = changed ? Vector() : leaf->peak;
      notePeak(*leaf, leaf->used.without(leaf->reserved));
    }
    for (Ask* ask : waiting) {
      reviewReserving(*ask);
    }
  }

private:
  Backlog visit(QueueShare& share) {
    Backlog backlog = backlogs_[&share];
    for (const Queue* child : share.queue->children) {
      if (child->apps > 0) {
        backlog.add(visit(*child->shares[partition_.number]));
      }
    }
    rankByNextContainer(share, backlog);
    if (share.queue->children.empty()) {
      leaves_.push_back(&share);
      const Vector demand =
          share.used.without(share.reserved).plus(backlog.sum).cappedAt(guaranteeOf(share));
      grew_ |= !demand.fitsIn(std::exchange(share.demand, demand));
      defended_.add(defendedBy(share));
    }
    return backlog;
  }

  // A queue with nothing is owed one container of any size, but not a gang.
  void rankByNextContainer(QueueShare& share, const Backlog& backlog) const {
    constexpr double kRounding = 1e-6;
    const double room = loadOf(guaranteeOf(share), share.orderedBy, partition_) -
                        loadOf(backlog.least.value_or(Vector()), share.orderedBy, partition_) +
                        kRounding;
    const double guaranteedLoad = backlog.onlyGangs ? room : std::max(0.0, room);
    if (std::exchange(share.guaranteedLoad, guaranteedLoad) != guaranteedLoad) {
      rerank(share);
    }
  }

  // The part of a leaf's use that it would take back by preemption if it lost it.
  [[nodiscard]] static Vector defendedBy(const QueueShare& leaf) {
    return leaf.waitingUsers > 0 && leaf.rules.getReclaimAfterMs() >= 0
               ? leaf.used.without(leaf.reserved).cappedAt(guaranteeOf(leaf))
               : Vector();
  }

  // Whether the space could only come out of the guarantees of other waiting queues. Reserving is
  // still allowed for a queue's first container, and for an ask that smaller ones in its own queue
  // would overtake.
  [[nodiscard]] bool isReservingFutile(const Ask& ask) const {
    const QueueShare& leaf = leafOf(ask);
    const Vector used = leaf.used.without(leaf.reserved);
    const Vector atOnce = Vector().plus(ask.request->need, ask.containersAtOnce());
    const Vector others = defended_.without(defendedBy(leaf));
    const bool first = used.isZero() && !ask.request->gang && leaf.guaranteeMib > 0;
    return leaf.rules.getPreemptable() && !first && !others.isZero() &&
           backlogs_.at(&leaf).least == atOnce &&
           !atOnce.fitsBeside(used.plus(others), 1, partition_.root->max);
  }

  void reviewReserving(Ask& ask) {
    const bool futile = isReservingFutile(ask);
    if (std::exchange(ask.reservingIsFutile, futile) && !futile) {
      unblock(ask);
    }
    if (Hold* reservation = reservationOf(ask); futile && reservation != nullptr) {
      ledger_.drop(*reservation);
    }
  }

  Partition& partition_;
  Ledger& ledger_;
  absl::flat_hash_map<const QueueShare*, Backlog> backlogs_;
  std::vector<QueueShare*> leaves_;
  Vector defended_;
  bool grew_ = false;
};

}  // namespace

void reviewDemand(Partition& partition, std::span<Ask* const> waiting, Ledger& ledger, Millis now) {
  DemandReview(partition, ledger).run(waiting, now);
}

void notePeak(QueueShare& leaf, const Vector& holding) {
  leaf.peak = leaf.peak.without(holding).plus(holding);
}

Millis regainingSince(const Ask& ask, const Vector& holding) {
  const QueueShare& leaf = leafOf(ask);
  return ask.request->need.fitsBeside(holding, ask.containersAtOnce(), leaf.peak)
             ? std::max(ask.askedAt, leaf.partition->steadySince)
             : kNever;
}

bool isProtected(Millis startedAt, Millis steadySince, Millis now) {
  return startedAt > steadySince &&
         now - startedAt < std::max(kShortestProtection, startedAt - steadySince);
}

}  // namespace heddle::scheduler
