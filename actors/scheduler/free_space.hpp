#pragma once

#include <optional>
#include <vector>

#include "actors/model/resources.hpp"

namespace heddle::scheduler {

// The free space of a set of nodes, as a binary tree whose every branch knows the most of each
// resource beneath it. An update takes logarithmic time, and a search skips branches with no room.
class FreeSpace {
public:
  size_t addSlot();
  void set(size_t slot, const Resources& free);

  // A slot with room for `size`, preferring the one with most free cores.
  [[nodiscard]] std::optional<size_t> find(const Resources& size) const { return search(1, size); }

private:
  [[nodiscard]] size_t leaves() const { return most_.size() / 2; }
  [[nodiscard]] std::optional<size_t> search(size_t branch, const Resources& size) const;

  std::vector<Resources> most_{2};  // A heap: the children of n are 2n and 2n + 1.
  size_t slots_ = 0;
};

}  // namespace heddle::scheduler
