#include "actors/appmaster/sdk/task_matcher.hpp"

#include "tests/unit/harness.hpp"

namespace heddle::unit {
namespace {

using Counts = std::map<std::string, uint32_t>;

Counts askedOf(TaskMatcher& matcher) {
  Counts counts;
  for (const auto& ask : matcher.takeChangedAsks()) {
    const auto where = ask->getLocation();
    counts[where.isHost() ? str(where.getHost()) : (where.isRack() ? str(where.getRack()) : "*")] =
        ask->getCount();
  }
  return counts;
}

int64_t matchOn(TaskMatcher& matcher, const char* node, const char* rack) {
  const auto task =
      matcher.match(*Owned<wire::Container>::build([&](auto out) { out.setNode(node); }), rack);
  return task ? static_cast<int64_t>(task->id) : -1;
}

}  // namespace

TEST_CASE("tasks become absolute counts, and grants go to the nearest task") {
  TaskMatcher matcher;
  matcher.add({.id = 1}, {});
  matcher.add({.id = 2, .hosts = {"a"}}, {"r1"});
  matcher.add({.id = 3, .hosts = {"b"}}, {"r1"});
  CHECK(askedOf(matcher) == Counts{{"*", 3}, {"r1", 2}, {"a", 1}, {"b", 1}});
  CHECK(matchOn(matcher, "b", "r1") == 3);
  CHECK(askedOf(matcher) == Counts{{"*", 2}, {"r1", 1}, {"b", 0}});
  CHECK(matchOn(matcher, "c", "r1") == 2);
  CHECK(matchOn(matcher, "a", "r1") == 1);
  CHECK(matchOn(matcher, "a", "r1") == -1);
}

TEST_CASE("a grant off a strict task's host, or for a cancelled task, is surplus") {
  TaskMatcher matcher;
  matcher.add({.id = 1, .hosts = {"a"}, .strict = true}, {"r1"});
  CHECK(matchOn(matcher, "b", "r1") == -1);
  matcher.cancel(1);
  CHECK(matchOn(matcher, "a", "r1") == -1);
  CHECK(askedOf(matcher) == Counts{{"*", 0}, {"a", 0}});
}

TEST_CASE("a kind of task is forgotten once none waits, and the manager has been told") {
  TaskMatcher matcher;
  for (uint64_t gang = 1; gang <= 100; ++gang) {
    matcher.add({.id = gang}, {}, gang);
    CHECK(askedOf(matcher) == Counts{{"*", 1}});
    matcher.cancel(gang);
    CHECK(askedOf(matcher) == Counts{{"*", 0}});
  }
  CHECK(matcher.kinds() == 0);
  matcher.add({.id = 1}, {});
  CHECK(matchOn(matcher, "a", "r1") == -1);  // A late grant for the first gang.
}

}  // namespace heddle::unit
