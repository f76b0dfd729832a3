#include "actors/scheduler/queues/past_use_table.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "actors/model/limits.hpp"
#include "actors/scheduler/queues/ranking.hpp"

namespace heddle::scheduler {

void PastUseTable::copyFrom(const PastUseTable& original) {
  decay_ = original.decay_;
  nextToRank_ = original.nextToRank_;
  rankedAt_ = original.rankedAt_;
  for (const auto& [key, was] : original.rows_) {
    PastUse& row = rowFor(key);
    row.averageMib = was.averageNow();
    row.at = decay_.now;
  }
}

void PastUseTable::reconfigure(wire::Policy::Reader policy) {
  halfLife_ = static_cast<Millis>(policy.getHalfLifeMs());
  for (auto& [key, row] : rows_) {
    row.setLoad(0);
    row.averageMib = halfLife_ == 0 ? 0 : row.averageMib;
    row.user = nullptr;
    row.queue = nullptr;
  }
  decay_.ratePerMs = halfLife_ == 0 ? 0 : std::numbers::ln2 / static_cast<double>(halfLife_);
}

PastUse& PastUseTable::rowFor(Key key) {
  return rows_.try_emplace(std::move(key), PastUse{.decay = &decay_, .at = decay_.now})
      .first->second;
}

void PastUseTable::attach(UserShare& user, const std::string& name) {
  const QueueShare& leaf = *user.leaf;
  if (halfLife_ > 0 && leaf.rules.getOrder() == wire::Order::USERS && !name.empty()) {
    user.past = &rowFor({leaf.partition->label, leaf.queue->path, name});
    user.past->user = &user;
  }
}

void PastUseTable::attach(QueueShare& share) {
  if (halfLife_ > 0 && share.parent != nullptr && share.parent->rules.getWeighHistory()) {
    share.past = &rowFor({share.partition->label, share.queue->path, ""});
    share.past->queue = &share;
  }
}

void PastUseTable::restore(Key key, double averageMib, Millis age) {
  if (!std::isfinite(averageMib) || averageMib <= 0) {
    return;
  }
  PastUse& row = rowFor(std::move(key));
  row.reportedMib = averageMib;
  row.reportedAt = decay_.now - age;
  row.averageMib = halfLife_ == 0 ? 0 : averageMib * (1 - decay_.since(row.reportedAt));
  row.at = decay_.now;
}

void PastUseTable::refreshRanks() {
  constexpr Millis kLeastInterval = 100;
  constexpr double kLeastRows = 64;
  constexpr double kRoundsPerHalfLife = 1000;
  const Millis passed = decay_.now - rankedAt_;
  if (passed < kLeastInterval || halfLife_ == 0) {
    return;
  }
  rankedAt_ = decay_.now;
  const auto all = static_cast<double>(rows_.size());
  const double rounds =
      kRoundsPerHalfLife * static_cast<double>(passed) / static_cast<double>(halfLife_);
  auto next = rows_.lower_bound(nextToRank_);
  for (auto left = static_cast<size_t>(std::min(all, kLeastRows + (all * rounds))); left > 0;
       --left) {
    next = next == rows_.end() ? rows_.begin() : next;
    const PastUse& row = (next++)->second;
    if (row.user != nullptr && row.user->waitingAsks > 0) {
      rerank(*row.user);
    } else if (row.queue != nullptr) {
      notePastUse(*row.queue);
      rerank(*row.queue);
    }
  }
  nextToRank_ = next == rows_.end() ? Key() : next->first;
}

std::vector<PastUseTable::Change> PastUseTable::takeChanges() {
  constexpr size_t kMostVisited = 20'000;
  constexpr size_t kMostRows = 200'000;
  constexpr double kLeastGrowth = 1.01;
  forgetBelowMib_ = rows_.size() > kMostRows ? 2 * forgetBelowMib_ : kNegligibleMib;
  std::vector<Change> changes;
  auto next = rows_.lower_bound(nextToReport_);
  for (size_t left = std::min(rows_.size(), kMostVisited);
       left > 0 && changes.size() < limits::kPageItems; --left) {
    next = next == rows_.end() ? rows_.begin() : next;
    const auto entry = next++;
    PastUse& row = entry->second;
    const double average = row.averageNow();
    // Decay alone is no change, since whoever reads a report knows its age.
    const double known = row.reportedMib * (1 - decay_.since(row.reportedAt));
    if (average < forgetBelowMib_ && row.user == nullptr && row.queue == nullptr) {
      if (row.reportedMib > 0) {
        changes.push_back({entry->first, 0});
      }
      rows_.erase(entry);
    } else if (average >= kNegligibleMib && average > known * kLeastGrowth) {
      changes.push_back({entry->first, average});
      row.reportedMib = average;
      row.reportedAt = decay_.now;
    }
  }
  nextToReport_ = next == rows_.end() ? Key() : next->first;
  return changes;
}

}  // namespace heddle::scheduler
