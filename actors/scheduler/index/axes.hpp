#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "actors/scheduler/index/vector.hpp"

namespace heddle::scheduler {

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

  [[nodiscard]] std::string_view nameOf(size_t axis) const {
    return axis < names_.size() ? std::string_view(names_[axis]) : "other";
  }

private:
  std::vector<std::string> names_{std::string(kCores), std::string(kMemory)};
};

}  // namespace heddle::scheduler
