#include "actors/model/task_numbers.hpp"

#include <algorithm>
#include <queue>
#include <tuple>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"

namespace heddle {
namespace {

[[noreturn]] void refuseScatteredNumbers() {
  throw Error("the task numbers are too scattered: they may form at most {} ranges; split them",
              limits::kNumberRanges);
}

}  // namespace

TaskNumbers::Range TaskNumbers::parseRange(std::string_view item) {
  const auto number = [item](std::string_view digits) -> uint64_t {
    uint32_t value = 0;
    if (!absl::SimpleAtoi(std::string(digits), &value) || digits.find('+') != digits.npos) {
      throw Error("'{}' is not a task number or a range of them; write it like 5, 1-100 or 1-9:4",
                  item);
    }
    return value;
  };
  const size_t dash = item.find('-');
  if (dash == item.npos) {
    return {number(item), 1, 1};
  }
  const size_t colon = item.find(':', dash);
  const uint64_t first = number(item.substr(0, dash));
  const uint64_t last = number(item.substr(0, colon).substr(dash + 1));
  const uint64_t step = colon == item.npos ? 1 : number(item.substr(colon + 1));
  if (last < first || step == 0) {
    throw Error("'{}' is not a range of task numbers; write it like 1-100 or 1-9:4", item);
  }
  return {first, ((last - first) / step) + 1, step};
}

TaskNumbers TaskNumbers::parse(std::string_view list) {
  std::vector<Range> ranges;
  const std::vector<std::string> items = absl::StrSplit(std::string(list), ',');
  ranges.reserve(items.size());
  for (const std::string& item : items) {
    ranges.push_back(parseRange(item));
  }
  return unionOf(std::move(ranges));
}

// Takes numbers from whichever range has the least, as far as no other range can add one between.
TaskNumbers TaskNumbers::unionOf(std::vector<Range> ranges) {
  const auto later = [](const Range& a, const Range& b) {
    return std::tie(a.first, a.step) > std::tie(b.first, b.step);
  };
  std::priority_queue waiting(later, std::move(ranges));
  TaskNumbers all;
  for (size_t steps = 0; !waiting.empty(); ++steps) {
    if (steps > 10 * limits::kNumberRanges) {
      refuseScatteredNumbers();
    }
    Range range = waiting.top();
    waiting.pop();
    uint64_t done = range.count;
    if (!all.empty() && range.first <= all.back()) {
      done = std::min(done, ((all.back() - range.first) / range.step) + 1);
    } else {
      if (range.step > 1 && !waiting.empty()) {
        done = std::min(done, ((waiting.top().first - range.first) / range.step) + 1);
      }
      all.append(range.first, done, range.step);
    }
    if (done < range.count) {
      waiting.push({range.first + (done * range.step), range.count - done, range.step});
    }
  }
  return all;
}

TaskNumbers TaskNumbers::unitedWith(const TaskNumbers& other) const {
  std::vector<Range> ranges = ranges_;
  ranges.insert(ranges.end(), other.ranges_.begin(), other.ranges_.end());
  return unionOf(std::move(ranges));
}

TaskNumbers TaskNumbers::from(Ranges::Reader ranges) {
  TaskNumbers numbers;
  for (const auto range : ranges) {
    if (range.getStep() == 0 || (!numbers.empty() && range.getFirst() <= numbers.back())) {
      throw Error("a list of task numbers must ascend");
    }
    numbers.append(range.getFirst(), range.getCount(), range.getStep());
  }
  return numbers;
}

TaskNumbers TaskNumbers::of(wire::BatchSpec::Reader batch) {
  return batch.hasNumbers() ? from(batch.getNumbers())
                            : TaskNumbers(batch.getFirstTask(), batch.getTasks());
}

void TaskNumbers::append(uint64_t first, uint64_t count, uint64_t step) {
  if (count == 0) {
    return;
  }
  const Range added{first, count, count == 1 ? 1 : step, size_};
  if (size_ + count > limits::kTasks) {
    throw Error("that is more than {} tasks; split it", limits::kTasks);
  }
  if (added.last() >= UINT32_MAX) {
    throw Error("task numbers must stay below {}", UINT32_MAX);
  }
  size_ += count;
  if (!ranges_.empty()) {
    Range& previous = ranges_.back();
    const uint64_t gap = first - previous.last();
    if (gap == previous.step && (count == 1 || step == gap)) {
      previous.count += count;
      return;
    }
  }
  if (ranges_.size() == limits::kNumberRanges) {
    refuseScatteredNumbers();
  }
  ranges_.push_back(added);
}

uint32_t TaskNumbers::at(uint32_t position) const {
  const Range& range =
      *std::prev(std::ranges::upper_bound(ranges_, position, {}, &Range::position));
  return range.first + ((position - range.position) * range.step);
}

const TaskNumbers::Range* TaskNumbers::rangeReaching(uint64_t number) const {
  const auto found = std::ranges::lower_bound(ranges_, number, {}, &Range::last);
  return found == ranges_.end() ? nullptr : &*found;
}

uint32_t TaskNumbers::countBelow(uint64_t number) const {
  const Range* range = rangeReaching(number);
  if (range == nullptr) {
    return size_;
  }
  const uint64_t past = std::max(number, range->first) - range->first;
  return range->position + ((past + range->step - 1) / range->step);
}

std::optional<uint32_t> TaskNumbers::firstFrom(uint64_t number) const {
  const uint32_t position = countBelow(number);
  return position < size_ ? std::optional(at(position)) : std::nullopt;
}

uint64_t TaskNumbers::firstGapFrom(uint64_t number) const {
  while (firstFrom(number) == number) {
    const Range& range = *rangeReaching(number);
    number = (range.step == 1 ? range.last() : number) + 1;
  }
  return number;
}

std::optional<uint32_t> TaskNumbers::firstNotIn(const TaskNumbers& other) const {
  auto number = firstFrom(0);
  while (number && other.contains(*number)) {
    const Range& ours = *rangeReaching(*number);
    const Range& theirs = *other.rangeReaching(*number);
    uint64_t covered = *number;
    if (ours.step % theirs.step == 0) {
      covered = std::min(ours.last(), theirs.last());
    }
    number = firstFrom(covered + 1);
  }
  return number;
}

std::string TaskNumbers::text() const {
  std::string list;
  for (const Range& range : ranges_) {
    list += fmt::format("{}{}", list.empty() ? "" : ",", range.first);
    list += range.count > 1 ? fmt::format("-{}", range.last()) : "";
    list += range.step > 1 ? fmt::format(":{}", range.step) : "";
  }
  return list;
}

void TaskNumbers::write(Ranges::Builder out) const {
  for (unsigned index = 0; index < ranges_.size(); ++index) {
    out[index].setFirst(ranges_[index].first);
    out[index].setCount(ranges_[index].count);
    out[index].setStep(ranges_[index].step);
  }
}

void TaskNumbers::write(wire::BatchSpec::Builder out) const {
  out.setFirstTask(empty() ? 0 : at(0));
  out.setTasks(size_);
  if (hasGaps()) {
    write(out.initNumbers(ranges_.size()));
  }
}

}  // namespace heddle
