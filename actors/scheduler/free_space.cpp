#include "actors/scheduler/free_space.hpp"

#include <utility>

namespace heddle::scheduler {

size_t FreeSpace::addSlot() {
  if (slots_ == leaves()) {
    const auto old = std::exchange(most_, std::vector<Resources>(most_.size() * 2));
    for (size_t slot = 0; slot < slots_; ++slot) {
      set(slot, old[slots_ + slot]);
    }
  }
  return slots_++;
}

void FreeSpace::set(size_t slot, const Resources& free) {
  size_t branch = leaves() + slot;
  most_[branch] = free;
  while ((branch /= 2) > 0) {
    most_[branch] = largestOfEach(most_[2 * branch], most_[(2 * branch) + 1]);
  }
}

std::optional<size_t> FreeSpace::search(size_t branch, const Resources& size) const {
  if (!size.fitsIn(most_[branch])) {
    return std::nullopt;
  }
  if (branch >= leaves()) {
    return branch - leaves();
  }
  const size_t left = 2 * branch;
  const size_t roomier = most_[left + 1] > most_[left] ? left + 1 : left;
  const auto found = search(roomier, size);
  return found ? found : search(roomier ^ 1U, size);
}

}  // namespace heddle::scheduler
