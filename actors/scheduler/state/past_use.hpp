#pragma once

#include <cmath>

#include "actors/scheduler/state/common.hpp"

namespace heddle::scheduler {

// The time, and how quickly use is forgotten.
struct Decay {
  Millis now = 0;
  double ratePerMs = 0;  // ln 2 over the half-life.

  // The part of an average that is replaced between `then` and now.
  [[nodiscard]] double since(Millis then) const {
    // Placements come so close together that two terms of the series are exact enough.
    constexpr double kSmall = 1e-4;
    const double exponent = static_cast<double>(now - then) * ratePerMs;
    return exponent < kSmall ? exponent * (1 - (exponent / 2)) : -std::expm1(-exponent);
  }
};

// What a user has had of a leaf, or a queue of its parent: the average of their load over all time,
// in which each moment counts for half as much after every half-life.
struct PastUse {
  const Decay* decay = nullptr;
  Millis at = 0;          // When it was last brought up to date.
  double averageMib = 0;  // At that time.
  double presentMib = 0;  // The load ever since.

  // Whose it is. Both are null while that user or queue is not in the tree.
  UserShare* user = nullptr;
  QueueShare* queue = nullptr;

  double reportedMib = 0;  // The average that the manager last heard of, or zero,
  Millis reportedAt = 0;   // and when.

  [[nodiscard]] double averageNow() const {
    return averageMib + ((presentMib - averageMib) * decay->since(at));
  }

  void setLoad(double loadMib) {
    averageMib = averageNow();
    at = decay->now;
    presentMib = loadMib;
  }
};

}  // namespace heddle::scheduler
