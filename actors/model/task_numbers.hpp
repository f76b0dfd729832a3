#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schema/model.capnp.h"

namespace heddle {

// A set of task numbers, such as 1,3,7-9 or 1-9:4. Its memory follows its ranges, not its size. A
// number's *position* is how many of the set are below it. Whatever would make more than
// limits::kNumberRanges ranges throws Error.
class TaskNumbers {
public:
  using Ranges = capnp::List<wire::NumberRange>;

  TaskNumbers() = default;
  TaskNumbers(uint32_t first, uint32_t count) { append(first, count, 1); }

  // In any order, and with any repeats. Throws Error.
  static TaskNumbers parse(std::string_view list);
  // Throws Error unless they ascend.
  static TaskNumbers from(Ranges::Reader ranges);
  static TaskNumbers of(wire::BatchSpec::Reader batch);

  // It must be above all the others.
  void append(uint32_t number) { append(number, 1, 1); }
  [[nodiscard]] TaskNumbers unitedWith(const TaskNumbers& other) const;

  [[nodiscard]] uint32_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] bool hasGaps() const { return !empty() && back() - at(0) != size_ - 1; }
  // The position must be below `size`.
  [[nodiscard]] uint32_t at(uint32_t position) const;
  [[nodiscard]] uint32_t back() const { return at(size_ - 1); }
  [[nodiscard]] uint32_t countBelow(uint64_t number) const;
  [[nodiscard]] bool contains(uint32_t number) const { return firstFrom(number) == number; }
  // The least member that is not below `number`.
  [[nodiscard]] std::optional<uint32_t> firstFrom(uint64_t number) const;
  // The least number, from `number` on, that is not a member.
  [[nodiscard]] uint64_t firstGapFrom(uint64_t number) const;
  // The least member that `other` lacks.
  [[nodiscard]] std::optional<uint32_t> firstNotIn(const TaskNumbers& other) const;

  // As `parse` reads it.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] size_t rangeCount() const { return ranges_.size(); }
  // Into a list of `rangeCount` items.
  void write(Ranges::Builder out) const;
  void write(wire::BatchSpec::Builder out) const;

private:
  struct Range {
    uint64_t first;
    uint64_t count;
    uint64_t step;
    uint32_t position = 0;  // Of `first`.

    [[nodiscard]] uint64_t last() const { return first + ((count - 1) * step); }
  };

  static Range parseRange(std::string_view item);
  static TaskNumbers unionOf(std::vector<Range> ranges);
  void append(uint64_t first, uint64_t count, uint64_t step);
  // The first range that ends at `number` or later. Null if there is none.
  [[nodiscard]] const Range* rangeReaching(uint64_t number) const;

  std::vector<Range> ranges_;  // Each begins after the last number of the one before.
  uint32_t size_ = 0;
};

}  // namespace heddle
