#include "actors/scheduler/free_space.hpp"

#include <utility>

namespace heddle::scheduler {

size_t FreeSpace::addSlot() {
  if (slots_ == leaves_) {
    reshape(2 * leaves_, width_);
  }
  return slots_++;
}

void FreeSpace::set(size_t slot, const Vector& free) {
  if (free.width() > width_) {
    reshape(leaves_, free.width());
  }
  size_t branch = leaves_ + slot;
  for (size_t axis = 0; axis < width_; ++axis) {
    most_[(branch * width_) + axis] = free[axis];
  }
  for (bool changed = true; changed && (branch /= 2) > 0;) {
    changed = false;
    for (size_t axis = 0; axis < width_; ++axis) {
      const int64_t most = std::max(row(2 * branch)[axis], row((2 * branch) + 1)[axis]);
      changed |= std::exchange(most_[(branch * width_) + axis], most) != most;
    }
  }
}

void FreeSpace::reshape(size_t leaves, size_t width) {
  const FreeSpace old = *this;
  leaves_ = leaves;
  width_ = width;
  most_.assign(2 * leaves * width, 0);
  for (size_t slot = 0; slot < slots_; ++slot) {
    Vector free;
    for (size_t axis = 0; axis < old.width_; ++axis) {
      free.set(axis, old.row(old.leaves_ + slot)[axis]);
    }
    set(slot, free);
  }
}

}  // namespace heddle::scheduler
