#pragma once

#include <bit>
#include <optional>

#include "actors/model/features.hpp"
#include "actors/scheduler/index/vector.hpp"

namespace heddle::scheduler {

// The free space of a set of nodes, as a binary tree whose every branch knows the most of each
// resource beneath it. An update takes logarithmic time, and a search skips branches with no room.
class FreeSpace {
public:
  size_t addSlot();
  void set(size_t slot, const Vector& free);
  void setFeatures(size_t slot, Features features);
  void prefetch(size_t slot) const;

  // A slot that has room for `size` and that `accept` agrees to. Roomier slots are tried first or,
  // with `pack`, lower ones. Branches in which no slot has one of the `needed` features are
  // skipped.
  template <class Accept>
  [[nodiscard]] std::optional<size_t> find(const Vector& size, bool pack, const Accept& accept,
                                           Features needed = 0) const {
    for (size_t axis = width_; axis < size.width(); ++axis) {
      if (size[axis] > 0) {
        return std::nullopt;
      }
    }
    // Bit n of `siblingsLeft` is set if the branch n levels up has a sibling still to be tried.
    for (size_t branch = 1, siblingsLeft = 0;;) {
      if (mayHold(branch, size) && (needed == 0 || hasAll(features_[branch], needed))) {
        if (branch < leaves_) {
          branch = (2 * branch) + (!pack && isRightRoomier(branch) ? 1 : 0);
          siblingsLeft = (2 * siblingsLeft) + 1;
          continue;
        }
        if (const size_t slot = branch - leaves_; slot < slots_ && accept(slot)) {
          return slot;
        }
      }
      if (siblingsLeft == 0) {
        return std::nullopt;
      }
      const int levels = std::countr_zero(siblingsLeft);
      branch = (branch >> levels) ^ 1U;
      siblingsLeft = (siblingsLeft >> levels) ^ 1U;
    }
  }

  [[nodiscard]] bool hasRoomFor(const Vector& size) const {
    return find(size, true, [](size_t) { return true; }).has_value();
  }

private:
  [[nodiscard]] const int64_t* row(size_t branch) const { return &most_[branch * width_]; }
  void reshape(size_t leaves, size_t width);

  [[nodiscard]] bool mayHold(size_t branch, const Vector& size) const {
    const int64_t* most = row(branch);
    bool fits = (size[kCoresAxis] <= most[kCoresAxis]) & (size[kMemoryAxis] <= most[kMemoryAxis]);
    for (size_t axis = kMemoryAxis + 1; axis < width_; ++axis) {
      fits = fits && size[axis] <= most[axis];
    }
    return fits;
  }

  // Compares cores and then memory, without branches, since the outcome cannot be predicted.
  [[nodiscard]] bool isRightRoomier(size_t branch) const {
    const int64_t* left = row(2 * branch);
    const int64_t* right = left + width_;
    return right[kCoresAxis] + (right[kMemoryAxis] > left[kMemoryAxis] ? 1 : 0) > left[kCoresAxis];
  }

  size_t leaves_ = 1;
  size_t width_ = 2;
  size_t slots_ = 0;
  // A binary heap of rows, each `width_` long: the children of row n are 2n and 2n + 1.
  std::vector<int64_t> most_ = std::vector<int64_t>(4);
  std::vector<Features> features_ = std::vector<Features>(2);  // By branch: all that are beneath.
};

}  // namespace heddle::scheduler
