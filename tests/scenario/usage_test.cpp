#include "runtime/client/connection/usage.hpp"

#include <chrono>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "actors/model/days.hpp"
#include "actors/model/store_keys.hpp"
#include "tests/scenario/story.hpp"

namespace heddle::story {
namespace {

// The simulated day changes six seconds after the start.
constexpr uint32_t kFirstUsageDay = dayOf(sim::kStartOfTimeMs);

UsageReport usageIn(Cluster& cluster, const UsageQuery& query = {}) {
  return usageMatching([&](const FillRequest& fill) { return cluster.call(Message::build(fill)); },
                       query);
}

// "2023-11-14 prod 6", for each row, with the core seconds rounded.
std::vector<std::string> coreSecondsByDayAndQueue(Cluster& cluster) {
  std::vector<std::string> lines;
  for (const UsageRow& row : usageIn(cluster, {.byQueue = true, .byDay = true}).rows) {
    lines.push_back(fmt::format("{} {} {:.0f}", row.period, row.queue, row.held.cores));
  }
  return lines;
}

std::vector<std::pair<std::string, Record>> recordsUnder(Cluster& cluster,
                                                         const std::string& prefix) {
  std::vector<std::pair<std::string, Record>> found;
  cluster.disk().scan(prefix, keys::endOf(prefix), [&](const std::string& key, const Record& row) {
    found.emplace_back(key, row);
    return true;
  });
  return found;
}

// Stores a record, or with none erases all that begin with the key, behind the checks' backs.
void changeUsageOnDisk(Cluster& cluster, const std::string& key, const Record& record = {}) {
  const auto request = Owned<wire::StoreRequest>::build([&](auto out) {
    auto change = out.initChanges(1)[0];
    change.setKey(key);
    if (record) {
      change.setPut(*record);
    } else {
      change.setErasePrefix();
    }
  });
  auto onPut = std::exchange(cluster.disk().onPut, [](const Record&) {});
  cluster.disk().commit(cluster.disk().epoch(), request->getChanges());
  cluster.disk().onPut = std::move(onPut);
}

// One core second for each of so many users, as if no manager had run since that day.
void storeRecentUsage(Cluster& cluster, uint32_t day, int users) {
  for (int number = 0; number < users; ++number) {
    const std::string user = fmt::format("user-{}", number);
    changeUsageOnDisk(cluster,
                      keys::kRecentUsage + keys::usageDay(day) + keys::usageAccount(user, "gone"),
                      Record::build([&](auto out) {
                        auto row = out.initDailyUsage();
                        row.setDay(day);
                        row.setUser(user);
                        row.setQueue("gone");
                        row.initHeld().setMilliCoreMs(1'000'000);
                      }));
  }
}

}  // namespace

TEST_CASE("usage is divided at midnight and at a move, while it runs and afterwards") {
  Cluster cluster({.nodes = 1, .config = kTwoQueues});
  const AppId app = cluster.submit(in("prod", batch(2, "sleep 30s")));
  cluster.runFor(10s);
  cluster.move(app, "adhoc");
  restartManager(cluster, 1s);
  cluster.runFor(9s);
  using Lines = std::vector<std::string>;
  CHECK(coreSecondsByDayAndQueue(cluster) ==
        Lines{"2023-11-14 prod 12", "2023-11-15 adhoc 20", "2023-11-15 prod 8"});
  const UsageRow running = usageIn(cluster).rows.at(0);
  CHECK(running.running.cores == running.held.cores);
  CHECK(running.containers == 0);

  cluster.await(app);
  for (const auto wait : {0s, 2s}) {  // The first day's row then leaves the manager's memory.
    cluster.runFor(wait);
    CHECK(coreSecondsByDayAndQueue(cluster) ==
          Lines{"2023-11-14 prod 12", "2023-11-15 adhoc 40", "2023-11-15 prod 8"});
  }
  CHECK(recordsUnder(cluster, keys::kRecentUsage).size() == 2);
  const UsageRow ended = usageIn(cluster).rows.at(0);
  CHECK(ended.running.cores == 0);
  CHECK(ended.containers == 2);
}

TEST_CASE("what preemption wasted counts for the queue that lost it") {
  Cluster cluster({.nodes = 1, .config = kTwoQueues});
  const AppId victim = cluster.submit(in("adhoc", batch(2, "sleep 1h")));
  cluster.runFor(10s);
  cluster.await(cluster.submit(in("prod", batch(1, "sleep 1s"))));
  cluster.killApp(victim);
  cluster.await(victim);
  const auto rows = usageIn(cluster, {.byQueue = true}).rows;
  CHECK(rows.at(0).preemptions == 1);
  CHECK(rows.at(0).preempted.cores >= 10);
  CHECK(rows.at(0).preempted.cores < rows.at(0).held.cores);
  CHECK(rows.at(1).preempted.cores == 0);
}

TEST_CASE("a node whose clock is far out changes neither the amount of usage nor its month") {
  for (const auto skew : {2400h, -2400h}) {
    Cluster cluster({.nodes = 1});
    cluster.skewClock("node-1.keeper", skew);
    cluster.await(cluster.submit(batch(1, "sleep 20s")));
    const auto rows = usageIn(cluster, {.byMonth = true}).rows;
    REQUIRE(rows.size() == 1);
    CHECK(rows[0].period == "2023-11");
    CHECK(rows[0].held.cores == doctest::Approx(20).epsilon(0.01));
  }
}

TEST_CASE("an application that moves more often than is remembered loses no usage") {
  Cluster cluster({.nodes = 1, .config = kTwoQueues});
  const AppId app = cluster.submit(in("prod", batch(1, "sleep 20s")));
  for (size_t move = 0; move < limits::kMovesKept + 10; ++move) {
    cluster.runFor(100ms);
    cluster.move(app, move % 2 == 0 ? "adhoc" : "prod");
  }
  cluster.await(app);
  CHECK(usageIn(cluster).rows.at(0).held.cores == doctest::Approx(20).epsilon(0.01));
  cluster.settle();
}

TEST_CASE("many pages of usage are whole at every moment, and the oldest days go first") {
  Cluster cluster({.nodes = 1});
  for (const double round : {1, 2}) {  // The second is merged into the rows of the first.
    cluster.kill("manager");
    storeRecentUsage(cluster, kFirstUsageDay - 2, 600);
    storeRecentUsage(cluster, kFirstUsageDay - 1, 510);
    cluster.start("manager");
    cluster.runFor(980ms);
    bool merged = false;
    while (!merged) {
      merged = recordsUnder(cluster, keys::kRecentUsage).empty();
      CHECK(usageIn(cluster).rows.at(0).held.cores == 1110 * round);
    }
  }
  CHECK(usageIn(cluster, {.user = "user-509", .queue = "root.gone"}).rows.at(0).held.cores == 4);

  cluster.reload("history.usage_rows = 550");
  cluster.runFor(2s);
  CHECK(recordsUnder(cluster, keys::kPastUsage).size() == 550);
  const UsageReport report = usageIn(cluster);
  CHECK(report.rows.at(0).held.cores == 1020);
  CHECK(report.notices.at(0).starts_with("days before 2023-11-13 have been dropped"));
}

TEST_CASE("the history of a version without totals is counted once, through crashes") {
  Cluster cluster({.nodes = 2});
  cluster.await(cluster.submit(batch(300, "sleep 10ms")));
  cluster.await(cluster.submit(batch(300, "sleep 10ms")));
  const UsageRow before = usageIn(cluster).rows.at(0);
  cluster.kill("manager");
  changeUsageOnDisk(cluster, keys::kUsageState);
  changeUsageOnDisk(cluster, keys::kPastUsage);
  for (const auto& [key, record] : recordsUnder(cluster, "past/")) {
    changeUsageOnDisk(cluster, key, record.with([](auto out) { out.setIsInUsage(false); }));
  }
  cluster.start("manager");
  CHECK(usageIn(cluster).notices.size() == 1);
  const AppId late = cluster.submit(batch(1, "sleep 1ms"));
  cluster.await(late);
  const auto isCounting = [&] {
    return cluster.disk().get(keys::kUsageState)->getUsageState().getUncounted().size() > 0;
  };
  cluster.runUntil([&] {
    return view(cluster.disk().get(keys::kUsageState)->getUsageState().getUncounted()) > "past/0";
  });
  restartManager(cluster, 1s);
  CHECK(isCounting());
  cluster.runUntil([&] { return !isCounting(); });
  const UsageReport after = usageIn(cluster);
  CHECK(after.notices.empty());
  CHECK(after.rows.at(0).containers == before.containers + 1);
  CHECK(after.rows.at(0).held.cores == doctest::Approx(before.held.cores).epsilon(0.005));
}

TEST_CASE("a period of usage is of whole days in UTC") {
  const TimePoint now(std::chrono::milliseconds{sim::kStartOfTimeMs});
  const auto daysOf = [&](const UsageForm& form) {
    const UsageQuery query = usageQueryFrom(form, BareTimes::kRefused, "--", now);
    return fmt::format("{} {}", query.since ? usageDayText(*query.since) : "-",
                       query.until ? usageDayText(*query.until) : "-");
  };
  CHECK(daysOf({}) == "2023-10-15 -");
  CHECK(daysOf({.since = "1h"}) == "2023-11-14 -");
  CHECK(daysOf({.since = "all"}) == "- -");
  CHECK(daysOf({.since = "2020-02", .until = "2020-02"}) == "2020-02-01 2020-02-29");
  CHECK(daysOf({.until = "2023-03-31"}) == "2023-03-01 2023-03-31");
  CHECK(daysOf({.since = "2023-01-01T00:30:00+01:00"}) == "2022-12-31 -");
  for (const char* wrong : {"2023-02-30", "2023-13", "30", "1-2", "yesterday"}) {
    CHECK_THROWS_WITH(daysOf({.since = wrong}), doctest::Contains("--since: "));
  }
}

}  // namespace heddle::story
