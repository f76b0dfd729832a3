#pragma once

#include <array>
#include <vector>

#include "actors/model/resources.hpp"

namespace heddle::scheduler {

constexpr size_t kCoresAxis = 0;
constexpr size_t kMemoryAxis = 1;

// Resources by number rather than by name. Work is done only on the axes in use, so a cluster pays
// nothing for the kinds of resource that it does not have.
class Vector {
public:
  static constexpr size_t kAxes = limits::kResourceKinds + 3;  // The last is for names no node has.

  Vector() = default;
  Vector(int64_t milliCores, int64_t memoryMib) : amounts_{milliCores, memoryMib} {}

  [[nodiscard]] size_t width() const { return width_; }
  [[nodiscard]] int64_t operator[](size_t axis) const { return amounts_[axis]; }

  void set(size_t axis, int64_t amount) {
    amounts_[axis] = amount;
    width_ = amount == 0 ? width_ : std::max(width_, axis + 1);
  }

  void add(const Vector& other, int64_t times = 1) {
    for (size_t axis = 0; axis < other.width_; ++axis) {
      amounts_[axis] += other.amounts_[axis] * times;
    }
    width_ = std::max(width_, other.width_);
  }

  [[nodiscard]] Vector plus(const Vector& other, int64_t times = 1) const {
    Vector sum = *this;
    sum.add(other, times);
    return sum;
  }

  // What is left, and never less than nothing.
  [[nodiscard]] Vector without(const Vector& other) const {
    Vector rest = *this;
    for (size_t axis = 0; axis < width_; ++axis) {
      rest.amounts_[axis] = std::max<int64_t>(0, amounts_[axis] - other.amounts_[axis]);
    }
    return rest;
  }

  [[nodiscard]] Vector cappedAt(const Vector& most) const { return without(without(most)); }

  // An axis that this does not use is no obstacle, even if `space` is overdrawn there.
  [[nodiscard]] bool fitsIn(const Vector& space) const {
    for (size_t axis = 0; axis < width_; ++axis) {
      if (amounts_[axis] > 0 && amounts_[axis] > space.amounts_[axis]) {
        return false;
      }
    }
    return true;
  }

  [[nodiscard]] bool fitsBeside(const Vector& used, int64_t times, const Vector& space) const {
    for (size_t axis = 0; axis < width_; ++axis) {
      if (amounts_[axis] > 0 &&
          used.amounts_[axis] + (amounts_[axis] * times) > space.amounts_[axis]) {
        return false;
      }
    }
    return true;
  }

  [[nodiscard]] int64_t timesIn(const Vector& space) const {
    int64_t count = INT64_MAX;
    for (size_t axis = 0; axis < width_; ++axis) {
      count = amounts_[axis] > 0 ? std::min(count, space.amounts_[axis] / amounts_[axis]) : count;
    }
    return std::max<int64_t>(count, 0);
  }

  [[nodiscard]] bool isZero() const { return *this == Vector(); }

  bool operator==(const Vector& other) const {
    const size_t width = std::max(width_, other.width_);
    return std::equal(amounts_.begin(), amounts_.begin() + static_cast<ptrdiff_t>(width),
                      other.amounts_.begin());
  }

private:
  size_t width_ = 2;
  std::array<int64_t, kAxes> amounts_{};
};

// Gives each resource's name an axis.
class Axes {
public:
  Vector toVector(const Resources& resources) {
    Vector vector(resources.milliCores, resources.memoryMib);
    for (const auto& [name, amount] : resources.named) {
      const auto axis = static_cast<size_t>(std::ranges::find(names_, name) - names_.begin());
      if (axis == names_.size() && axis < Vector::kAxes - 1) {
        names_.push_back(name);
      }
      vector.set(axis, amount);
    }
    return vector;
  }

  [[nodiscard]] Resources toResources(const Vector& vector) const {
    Resources resources;
    for (size_t axis = 0; axis < names_.size(); ++axis) {
      resources.set(names_[axis], vector[axis]);
    }
    return resources;
  }

private:
  std::vector<std::string> names_{std::string(kCores), std::string(kMemory)};
};

}  // namespace heddle::scheduler
