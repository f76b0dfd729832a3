#include "apps/demandspike/measure/histogram.hpp"

#include <bit>
#include <cmath>

namespace demandspike {
namespace {

constexpr int kPageBits = 10;
constexpr size_t kPageBuckets = size_t{1} << kPageBits;
constexpr size_t kBuckets = 64 * kPageBuckets;

size_t bucketOf(uint64_t micros) {
  const int shift = std::max(0, static_cast<int>(std::bit_width(micros)) - kPageBits - 1);
  return (shift * kPageBuckets) + (micros >> shift);
}

uint64_t highestIn(size_t bucket) {
  const size_t shift = std::max<size_t>(bucket / kPageBuckets, 1) - 1;
  return ((bucket - (shift * kPageBuckets) + 1) << shift) - 1;
}

// Seven bits to a byte, low ones first; the top bit says that more follow.
void appendVarint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) {
    out += static_cast<char>(value | 0x80);
  }
  out += static_cast<char>(value);
}

uint64_t takeVarint(std::string_view& in) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !in.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(in.front());
    in.remove_prefix(1);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) {
      break;
    }
  }
  return value;
}

}  // namespace

uint64_t& Histogram::bucket(size_t index) {
  const size_t page = index / kPageBuckets;
  if (page >= pages_.size() || pages_[page].empty()) {
    pages_.resize(std::max(pages_.size(), page + 1));
    pages_[page].resize(kPageBuckets);
  }
  return pages_[page][index % kPageBuckets];
}

template <class Visit>
void Histogram::forEachBucket(const Visit& visit) const {
  for (size_t page = 0; page < pages_.size(); ++page) {
    for (size_t place = 0; place < pages_[page].size(); ++place) {
      if (pages_[page][place] > 0 && !visit((page * kPageBuckets) + place, pages_[page][place])) {
        return;
      }
    }
  }
}

void Histogram::record(Time time) {
  const uint64_t micros = std::chrono::ceil<std::chrono::microseconds>(std::max(time, 0ns)).count();
  ++bucket(bucketOf(micros));
  ++count_;
  minUs_ = std::min(minUs_, micros);
  maxUs_ = std::max(maxUs_, micros);
  sumUs_ += static_cast<double>(micros);
}

Histogram& Histogram::operator+=(const Histogram& other) {
  other.forEachBucket([this](size_t index, uint64_t count) {
    bucket(index) += count;
    return true;
  });
  count_ += other.count_;
  minUs_ = std::min(minUs_, other.minUs_);
  maxUs_ = std::max(maxUs_, other.maxUs_);
  sumUs_ += other.sumUs_;
  return *this;
}

double Histogram::percentileMs(double percent) const {
  constexpr double kRoundingError = 1e-14;  // Or 99.9% of 1,000 would be the 1,000th.
  const double rank = std::ceil(percent / 100 * static_cast<double>(count_) * (1 - kRoundingError));
  uint64_t seen = 0;
  uint64_t micros = 0;
  forEachBucket([&](size_t index, uint64_t count) {
    micros = highestIn(index);
    return static_cast<double>(seen += count) < rank;
  });
  return static_cast<double>(std::min(micros, maxUs_)) / 1000;
}

void to_json(nlohmann::json& out, const Histogram& histogram) {
  std::string buckets;
  size_t previous = 0;
  histogram.forEachBucket([&](size_t index, uint64_t count) {
    appendVarint(buckets, index - std::exchange(previous, index));
    appendVarint(buckets, count);
    return true;
  });
  out = {histogram.minUs_, histogram.maxUs_, histogram.sumUs_, std::move(buckets)};
}

void from_json(const nlohmann::json& in, Histogram& histogram) {
  histogram = {};
  in.at(0).get_to(histogram.minUs_);
  in.at(1).get_to(histogram.maxUs_);
  in.at(2).get_to(histogram.sumUs_);
  size_t index = 0;
  for (std::string_view buckets = in.at(3).get_ref<const std::string&>(); !buckets.empty();) {
    index += takeVarint(buckets);
    if (index >= kBuckets) {
      throw Error("a histogram is damaged");
    }
    const uint64_t count = takeVarint(buckets);
    histogram.bucket(index) += count;
    histogram.count_ += count;
  }
}

}  // namespace demandspike
