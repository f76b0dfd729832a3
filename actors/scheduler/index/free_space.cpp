#include "actors/scheduler/index/free_space.hpp"

#include <utility>

#include "actors/scheduler/index/prefetch.hpp"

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
  for (size_t axis = 0, width = width_; axis < width; ++axis) {
    int64_t* const column = &most_[axis];
    int64_t most = free[axis];
    for (size_t branch = leaves_ + slot;
         branch > 0 && std::exchange(column[branch * width], most) != most; branch /= 2) {
      most = std::max(most, column[(branch ^ 1U) * width]);
    }
  }
}

void FreeSpace::setFeatures(size_t slot, Features features) {
  for (size_t branch = leaves_ + slot; branch > 0; branch /= 2) {
    features_[branch] = features;
    features |= features_[branch ^ 1U];
  }
}

void FreeSpace::prefetch(size_t slot) const {
  constexpr size_t kColdLevels = 5;  // Those above are shared by enough slots to stay in the cache.
  for (size_t level = 0; level < kColdLevels; ++level) {
    prefetchLine(row((leaves_ + slot) >> level));
  }
}

void FreeSpace::reshape(size_t leaves, size_t width) {
  const FreeSpace old = *this;
  leaves_ = leaves;
  width_ = width;
  most_.assign(2 * leaves * width, 0);
  features_.assign(2 * leaves, 0);
  for (size_t slot = 0; slot < slots_; ++slot) {
    Vector free;
    for (size_t axis = 0; axis < old.width_; ++axis) {
      free.set(axis, old.row(old.leaves_ + slot)[axis]);
    }
    set(slot, free);
    setFeatures(slot, old.features_[old.leaves_ + slot]);
  }
}

}  // namespace heddle::scheduler
