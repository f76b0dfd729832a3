#include "actors/scheduler/preemption/stability.hpp"

#include "actors/scheduler/placement/node_search.hpp"
#include "actors/scheduler/queues/blocking.hpp"
#include "actors/scheduler/queues/ranking.hpp"

namespace heddle::scheduler {
namespace {

constexpr Millis kShortestProtection = 60'000;

class DemandReview {
public:
  DemandReview(Partition& partition, const DemandSurvey& survey, Ledger& ledger)
      : partition_(partition), survey_(survey), ledger_(ledger) {}

  void run(Millis now) {
    visit(*partition_.root);
    const bool changed = grew_ || partition_.steadySince == kNever;
    partition_.steadySince = changed ? now : partition_.steadySince;
    for (QueueShare* leaf : leaves_) {
      leaf->peak = changed ? Vector() : leaf->peak;
      notePeak(*leaf, leaf->used.without(leaf->reserved));
    }
    reviewReserving();
  }

private:
  Backlog visit(QueueShare& share) {
    Backlog backlog = backlogIn(share);
    forEachChildWithApps(share, [&](QueueShare& child) { backlog.add(visit(child)); });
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

  // Notes whether the space for the leaf's smallest asks could only come out of the guarantees of
  // other waiting queues. Larger ones may still reserve, since those would overtake them, and so
  // may a queue's first container. True if that has changed.
  bool reviewFutility(QueueShare& leaf) const {
    const Vector used = leaf.used.without(leaf.reserved);
    const Vector others = defended_.without(defendedBy(leaf));
    std::optional<Vector> amount = backlogIn(leaf).least;
    if (amount && (!leaf.rules.getPreemptable() || others.isZero() ||
                   amount->fitsBeside(used.plus(others), 1, partition_.root->max))) {
      amount.reset();
    }
    const bool onlyGangs = amount && used.isZero() && leaf.guaranteeMib > 0;
    const bool changed = amount != leaf.futileAmount || onlyGangs != leaf.onlyGangsAreFutile;
    leaf.futileAmount = std::move(amount);
    leaf.onlyGangsAreFutile = onlyGangs;
    return changed;
  }

  void reviewReserving() {
    for (QueueShare* leaf : leaves_) {
      if (const bool wasFutile = leaf->futileAmount.has_value();
          reviewFutility(*leaf) && wasFutile) {
        partition_.gangsDue = true;
        unblockEach(leaf->futileAsks);
      }
    }
    for (auto next = partition_.reservations.begin(); next != partition_.reservations.end();) {
      if (Hold& reservation = *next++; isReservingFutile(*reservation.ask)) {
        ledger_.drop(reservation);
      }
    }
  }

  [[nodiscard]] Backlog backlogIn(const QueueShare& leaf) const {
    const auto found = survey_.backlogs.find(&leaf);
    return found == survey_.backlogs.end() ? Backlog() : found->second;
  }

  Partition& partition_;
  const DemandSurvey& survey_;
  Ledger& ledger_;
  std::vector<QueueShare*> leaves_;
  Vector defended_;
  bool grew_ = false;
};

}  // namespace

void reviewDemand(Partition& partition, const DemandSurvey& survey, Ledger& ledger, Millis now) {
  DemandReview(partition, survey, ledger).run(now);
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
  return steadySince < protectedIfSteadyBefore(startedAt, now);
}

Millis protectedIfSteadyBefore(Millis startedAt, Millis now) {
  const Millis ran = now - startedAt;
  return ran < kShortestProtection ? startedAt : startedAt - ran;
}

}  // namespace heddle::scheduler
