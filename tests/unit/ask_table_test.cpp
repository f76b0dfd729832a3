#include "actors/appmaster/ask_table.hpp"

#include <map>
#include <string>

#include "tests/unit/harness.hpp"

namespace heddle::unit {
namespace {

using CountsByPlace = std::map<std::string, uint32_t>;

CountsByPlace restated(RequestAsks& asks) {
  CountsByPlace counts;
  asks.restate([&](wire::Ask::Reader ask) {
    CHECK_FALSE(counts.contains(""));  // The total comes last.
    counts[AskLocation::of(ask).name] = ask.getCount();
  });
  return counts;
}

Owned<wire::Ask> askAt(const AskLocation& location, uint32_t count) {
  return Owned<wire::Ask>::build([&](wire::Ask::Builder out) {
    location.write(out);
    out.setCount(count);
  });
}

}  // namespace

TEST_CASE("after a grant, only the counts that the scheduler has wrong are restated") {
  RequestAsks asks;
  asks.addTasks(1, {AskLocation::host("a"), AskLocation::rack("r1")}, 3);
  CHECK(restated(asks) == CountsByPlace{{"", 3}, {"a", 3}, {"r1", 3}});
  CHECK(asks.match({"a", "r1"}) == 1);
  CHECK_FALSE(asks.isStale());
  CHECK(asks.match({"b", "r1"}) == 1);
  CHECK(restated(asks) == CountsByPlace{{"a", 1}});
  CHECK(asks.match({"c", "r2"}) == 1);
  CHECK(restated(asks) == CountsByPlace{{"a", 0}, {"r1", 0}});
  CHECK(asks.size() == 0);
}

TEST_CASE("a request has an ask only where one was set") {
  RequestAsks asks;
  asks.set(askAt(AskLocation::host("a"), 1), 0);
  CHECK(asks.has(AskLocation::host("a")));
  CHECK_FALSE(asks.has({}));
  asks.set(askAt({}, 1), 0);
  CHECK(asks.has({}));
  CHECK_FALSE(asks.has(AskLocation::host("b")));
}

TEST_CASE("a grant that is lost is asked for again, but not where the master has withdrawn") {
  RequestAsks asks;
  asks.set(askAt(AskLocation::host("a"), 1), 0);
  asks.set(askAt({}, 1), 0);
  CHECK(restated(asks) == CountsByPlace{{"", 1}, {"a", 1}});
  CHECK(asks.countGrant({"a", "r1"}));
  CHECK_FALSE(asks.countGrant({"a", "r1"}));
  asks.askAgain({"a", "r1"});
  CHECK(restated(asks) == CountsByPlace{{"", 1}, {"a", 1}});
  CHECK(asks.countGrant({"a", "r1"}));
  asks.set(askAt(AskLocation::host("a"), 0), 1);
  asks.askAgain({"a", "r1"});
  CHECK(restated(asks) == CountsByPlace{{"", 1}, {"a", 0}});
}

}  // namespace heddle::unit
