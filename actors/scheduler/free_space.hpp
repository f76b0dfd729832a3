#pragma once

#include <optional>

#include "actors/scheduler/vector.hpp"

namespace heddle::scheduler {

// The free space of a set of nodes, as a binary tree whose every branch knows the most of each
// resource beneath it. An update takes logarithmic time, and a search skips branches with no room.
class FreeSpace {
public:
  size_t addSlot();
  void set(size_t slot, const Vector& free);

  // A slot that has room for `size` and that `accept` takes: the roomiest, or to pack, the first.
  template <class Accept>
  [[nodiscard]] std::optional<size_t> find(const Vector& size, bool pack,
                                           const Accept& accept) const {
    for (size_t axis = width_; axis < size.width(); ++axis) {
      if (size[axis] > 0) {
        return std::nullopt;
      }
    }
    return search(1, size, pack, accept);
  }

  [[nodiscard]] bool hasRoomFor(const Vector& size) const {
    return find(size, true, [](size_t) { return true; }).has_value();
  }

private:
  [[nodiscard]] const int64_t* row(size_t branch) const { return &most_[branch * width_]; }
  void reshape(size_t leaves, size_t width);

  template <class Accept>
  [[nodiscard]] std::optional<size_t> search(size_t branch, const Vector& size, bool pack,
                                             const Accept& accept) const {
    for (size_t axis = 0; axis < width_; ++axis) {
      if (size[axis] > row(branch)[axis]) {
        return std::nullopt;
      }
    }
    if (branch >= leaves_) {
      return branch - leaves_ < slots_ && accept(branch - leaves_) ? std::optional(branch - leaves_)
                                                                   : std::nullopt;
    }
    const int64_t* left = row(2 * branch);
    const int64_t* right = left + width_;
    const bool rightFirst = !pack && std::pair(right[kCoresAxis], right[kMemoryAxis]) >
                                         std::pair(left[kCoresAxis], left[kMemoryAxis]);
    const size_t first = (2 * branch) + (rightFirst ? 1 : 0);
    const auto found = search(first, size, pack, accept);
    return found ? found : search(first ^ 1U, size, pack, accept);
  }

  size_t leaves_ = 1;
  size_t width_ = 2;
  size_t slots_ = 0;
  std::vector<int64_t> most_ =
      std::vector<int64_t>(4);  // A heap of rows: n's children are 2n and 2n + 1.
};

}  // namespace heddle::scheduler
