#include "apps/demandspike/plan/schedule.hpp"

#include <cmath>

namespace demandspike {
namespace {

// No worker sends faster, so a closed loop's replacement can tell from the time alone which numbers
// its predecessors cannot have used.
constexpr Time kShortestInterval = 100ns;

}  // namespace

Schedule::Schedule(const Shape& shape) {
  Time start{};
  double area = 0;
  for (const Stage& stage : shape.stages) {
    if (stage.from + stage.to > 0) {
      segments_.push_back({stage, start, area});
    }
    start += stage.length;
    area += (stage.from + stage.to) / 2 * inSeconds(stage.length);
    // Rounding must not move a request across the edge of a stage, or take away the first.
    if (area > 0.5 && std::abs(area - std::round(area)) < 1e-6 + (area * 1e-15)) {
      area = std::round(area);
    }
  }
  size_ = shape.requests > 0 && !shape.closed() ? shape.requests
                                                : static_cast<uint64_t>(std::ceil(area));
}

// The moment at which the area under the rate reaches `number`.
Time Schedule::due(uint64_t number) const {
  if (number >= size_) {
    return kNever;
  }
  const auto wanted = static_cast<double>(number);
  const auto& [stage, start, before] =
      *std::prev(std::ranges::upper_bound(segments_, wanted, {}, &Segment::before));
  const double area = wanted - before;
  const double slope = (stage.to - stage.from) / inSeconds(stage.length);
  const double rateThen = std::sqrt(std::max(0.0, (stage.from * stage.from) + (2 * slope * area)));
  const double seconds = area > 0 ? 2 * area / (stage.from + rateThen) : 0;
  return start + std::min(Time(std::llround(seconds * 1e9)), stage.length - 1ns);
}

uint64_t Schedule::dueBefore(Time moment) const {
  uint64_t low = 0;
  for (uint64_t high = size_; low < high;) {
    const uint64_t middle = low + ((high - low) / 2);
    if (due(middle) < moment) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

Pacer::Pacer(const Shape& shape, Share share, Time from, uint64_t done)
    : schedule_(shape),
      closed_(shape.closed()),
      stride_(share.count),
      concurrency_(share.of(shape.concurrency)),
      end_(shape.duration),
      nextDue_(from) {
  if (closed_) {
    const uint64_t quota = shape.requests > 0 ? share.of(shape.requests) : UINT64_MAX;
    next_ = (from / kShortestInterval * stride_) + share.index;
    left_ = quota - std::min(quota, done);
  } else {
    const uint64_t passed = share.of(schedule_.dueBefore(from));
    next_ = (passed * stride_) + share.index;
    left_ = share.of(schedule_.size()) - passed;
    nextDue_ = schedule_.due(next_);
  }
}

std::optional<Ticket> Pacer::take(Time now, size_t outstanding) {
  if (nextDue(outstanding) > now || exhausted(now)) {
    return std::nullopt;
  }
  const Ticket ticket{next_, closed_ ? now : nextDue_};
  next_ += stride_;
  --left_;
  if (!closed_) {
    nextDue_ = schedule_.due(next_);
  }
  return ticket;
}

Time Pacer::nextDue(size_t outstanding) const {
  return left_ == 0 || (closed_ && outstanding >= concurrency_) ? kNever : nextDue_;
}

Time Pacer::horizon(Time now) const {
  return closed_ || left_ == 0 ? now : std::min(now, nextDue_);
}

}  // namespace demandspike
