#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "actors/model/resources.hpp"

namespace heddle::scheduler {

constexpr size_t kCoresAxis = 0;
constexpr size_t kMemoryAxis = 1;

// Resources by number rather than by name. Every table has several of these, so their size decides
// how much of a cluster fits in the processor's caches: only cores, memory and the first named
// resource are held inline.
class Vector {
public:
  static constexpr size_t kAxes = limits::kResourceKinds + 3;  // The last is for names no node has.

  Vector() = default;
  Vector(int64_t milliCores, int64_t memoryMib) : first_{milliCores, memoryMib} {}
  Vector(const Vector& other)
      : first_(other.first_), rest_(other.rest_ ? std::make_unique<Rest>(*other.rest_) : nullptr) {}
  Vector(Vector&&) = default;
  Vector& operator=(const Vector& other) { return *this = Vector(other); }
  Vector& operator=(Vector&&) = default;

  // All axes from here on are zero.
  [[nodiscard]] size_t width() const {
    return rest_ ? rest_->width : kInline - (first_.back() == 0 ? 1 : 0);
  }

  [[nodiscard]] int64_t operator[](size_t axis) const {
    return axis < kInline ? first_[axis] : (rest_ ? rest_->amounts[axis - kInline] : 0);
  }

  void set(size_t axis, int64_t amount) {
    if (axis < kInline) {
      first_[axis] = amount;
    } else if (amount != (*this)[axis]) {
      rest_ = rest_ ? std::move(rest_) : std::make_unique<Rest>();
      rest_->amounts[axis - kInline] = amount;
      rest_->width = std::max(rest_->width, axis + 1);
    }
  }

  void add(const Vector& other, int64_t times = 1) {
    combine(other, [times](int64_t own, int64_t more) { return own + (more * times); });
  }

  [[nodiscard, gnu::always_inline]] Vector plus(const Vector& other, int64_t times = 1) const {
    return combined(other, [times](int64_t own, int64_t more) { return own + (more * times); });
  }

  // The difference, with zero in place of any negative amount.
  [[nodiscard, gnu::always_inline]] Vector without(const Vector& other) const {
    return combined(other,
                    [](int64_t own, int64_t less) { return std::max<int64_t>(0, own - less); });
  }

  [[nodiscard]] Vector cappedAt(const Vector& most) const { return without(without(most)); }

  // A resource of which this has none always fits, even if `space` is negative there.
  [[nodiscard]] bool fitsIn(const Vector& space) const {
    return onEveryAxis(
        [&](size_t axis) { return (*this)[axis] <= std::max<int64_t>(0, space[axis]); });
  }

  // Whether `times` of this, added to `used`, fit in `space`.
  [[nodiscard]] bool fitsBeside(const Vector& used, int64_t times, const Vector& space) const {
    return onEveryAxis([&](size_t axis) {
      return (*this)[axis] <= 0 || used[axis] + ((*this)[axis] * times) <= space[axis];
    });
  }

  [[nodiscard]] int64_t timesIn(const Vector& space) const {
    int64_t count = INT64_MAX;
    for (size_t axis = 0; axis < width(); ++axis) {
      count = (*this)[axis] > 0 ? std::min(count, space[axis] / (*this)[axis]) : count;
    }
    return std::max<int64_t>(count, 0);
  }

  [[nodiscard]] bool isZero() const {
    return onEveryAxis([&](size_t axis) { return (*this)[axis] == 0; });
  }

  bool operator==(const Vector& other) const {
    return (other.rest_ && other.width() > width() ? other : *this).onEveryAxis([&](size_t axis) {
      return (*this)[axis] == other[axis];
    });
  }

private:
  static constexpr size_t kInline = 3;

  struct Rest {
    size_t width = 0;
    std::array<int64_t, kAxes - kInline> amounts{};
  };

  template <class Test>
  [[nodiscard, gnu::always_inline]] bool onEveryAxis(const Test& test) const {
    return test(0) && test(1) && test(2) && (!rest_ || onTheRest(test));
  }

  template <class Test>
  [[nodiscard, gnu::noinline]] bool onTheRest(Test test) const {
    bool holds = true;
    for (size_t axis = kInline; axis < rest_->width; ++axis) {
      holds = holds && test(axis);
    }
    return holds;
  }

  template <class Merge>
  void combine(const Vector& other, const Merge& merge) {
    first_ = {merge(first_[0], other.first_[0]), merge(first_[1], other.first_[1]),
              merge(first_[2], other.first_[2])};
    if (rest_ || other.rest_) [[unlikely]] {
      combineRest(other, merge);
    }
  }

  // The usual case is a few instructions, and a call would cost more than they do.
  template <class Merge>
  [[nodiscard, gnu::always_inline]] Vector combined(const Vector& other, const Merge& merge) const {
    if (rest_ || other.rest_) [[unlikely]] {
      return combinedWithRest(other, merge);
    }
    Vector result;
    result.first_ = {merge(first_[0], other.first_[0]), merge(first_[1], other.first_[1]),
                     merge(first_[2], other.first_[2])};
    return result;
  }

  template <class Merge>
  [[nodiscard, gnu::noinline]] Vector combinedWithRest(const Vector& other, Merge merge) const {
    Vector result = *this;
    result.combine(other, merge);
    return result;
  }

  template <class Merge>
  [[gnu::noinline]] void combineRest(const Vector& other, Merge merge) {
    for (size_t axis = kInline; axis < std::max(width(), other.width()); ++axis) {
      set(axis, merge((*this)[axis], other[axis]));
    }
  }

  std::array<int64_t, kInline> first_{};
  std::unique_ptr<Rest> rest_;
};

// An order in which to keep amounts in a map.
struct AxisByAxis {
  bool operator()(const Vector& a, const Vector& b) const {
    for (size_t axis = 0; axis < std::max(a.width(), b.width()); ++axis) {
      if (a[axis] != b[axis]) {
        return a[axis] < b[axis];
      }
    }
    return false;
  }
};

}  // namespace heddle::scheduler
