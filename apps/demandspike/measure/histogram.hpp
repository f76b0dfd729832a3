#pragma once

#include <vector>

#include "apps/demandspike/basics.hpp"

namespace demandspike {

// Times in microseconds, to three significant digits: exact below 2,048, and above that in 1,024
// buckets for each doubling. Adding two loses nothing, so percentiles never need averaging.
class Histogram {
public:
  void record(Time time);
  Histogram& operator+=(const Histogram& other);

  [[nodiscard]] uint64_t count() const { return count_; }

  // These need a count above zero. A percentile is never below the true one.
  [[nodiscard]] double percentileMs(double percent) const;
  [[nodiscard]] double meanMs() const { return sumUs_ / static_cast<double>(count_) / 1000; }
  [[nodiscard]] double minMs() const { return static_cast<double>(minUs_) / 1000; }

  bool operator==(const Histogram&) const = default;

  friend void to_json(nlohmann::json& out, const Histogram& histogram);
  friend void from_json(const nlohmann::json& in, Histogram& histogram);

private:
  uint64_t& bucket(size_t index);

  // Calls `visit(index, count)` for each bucket in use, in order, until it returns false.
  template <class Visit>
  void forEachBucket(const Visit& visit) const;

  std::vector<std::vector<uint64_t>> pages_;  // One for each doubling; empty until used.
  uint64_t count_ = 0;
  uint64_t minUs_ = UINT64_MAX;
  uint64_t maxUs_ = 0;
  double sumUs_ = 0;
};

}  // namespace demandspike
