#include "actors/model/task_numbers.hpp"

#include <set>

#include "actors/model/error.hpp"
#include "tests/unit/harness.hpp"

namespace heddle::unit {
namespace {

// Returns the list as text.
std::string drawNumberList(std::set<uint32_t>& members) {
  std::string list;
  for (int64_t items = pick(1, 4); items > 0; --items) {
    const int64_t first = pick(0, 30);
    const int64_t last = first + pick(0, 20);
    const int64_t step = pick(1, 4);
    list += fmt::format("{}-{}:{}{}", first, last, step, items > 1 ? "," : "");
    for (int64_t number = first; number <= last; number += step) {
      members.insert(number);
    }
  }
  return list;
}

void requireMembers(const TaskNumbers& numbers, const std::set<uint32_t>& members) {
  RC_ASSERT(numbers.size() == members.size());
  for (uint32_t number = 0; number < 60; ++number) {
    const auto position = std::distance(members.begin(), members.lower_bound(number));
    RC_ASSERT(numbers.countBelow(number) == static_cast<uint32_t>(position));
    RC_ASSERT(numbers.contains(number) == members.contains(number));
    RC_ASSERT(!members.contains(number) || numbers.at(position) == number);
    uint32_t gap = number;
    while (members.contains(gap)) {
      ++gap;
    }
    RC_ASSERT(numbers.firstGapFrom(number) == gap);
  }
}

}  // namespace

TEST_CASE("task numbers: any lists give the same answers as a plain set") {
  CHECK(rc::check([] {
    std::set<uint32_t> ours;
    std::set<uint32_t> theirs;
    const TaskNumbers numbers = TaskNumbers::parse(drawNumberList(ours));
    const TaskNumbers other = TaskNumbers::parse(drawNumberList(theirs));
    requireMembers(numbers, ours);
    requireMembers(TaskNumbers::parse(numbers.text()), ours);
    requireMembers(
        TaskNumbers::of(*Owned<wire::BatchSpec>::build([&](auto out) { numbers.write(out); })),
        ours);
    const auto stray = std::ranges::find_if(ours, [&](uint32_t n) { return !theirs.contains(n); });
    RC_ASSERT(numbers.firstNotIn(other).value_or(99) == (stray == ours.end() ? 99 : *stray));
    ours.merge(theirs);
    requireMembers(numbers.unitedWith(other), ours);
  }));
}

TEST_CASE("task numbers: large sets stay small, and mistakes are refused") {
  CHECK(TaskNumbers::parse("9,7-8, 3,1,1").text() == "1,3,7-9");
  CHECK(TaskNumbers::parse("1-50000000,7-90000000").text() == "1-90000000");
  CHECK(TaskNumbers::parse("1-99999999:2").size() == 50'000'000);
  for (const char* wrong : {"", "1,", "a", "3-1", "1-", "-1", "1-9:0", "1:2", "0-100000000",
                            "4294967295", "1-90000000:2,2-90000000:6"}) {
    CAPTURE(wrong);
    CHECK_THROWS_AS(TaskNumbers::parse(wrong), Error);
  }
}

}  // namespace heddle::unit
