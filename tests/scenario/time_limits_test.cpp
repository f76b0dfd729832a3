#include <csignal>

#include "actors/model/store_keys.hpp"
#include "runtime/client/connection/steering.hpp"
#include "runtime/config/signals.hpp"
#include "tests/scenario/story.hpp"

namespace heddle::story {
namespace {

// The limits in force, in seconds.
std::string limitsOf(Cluster& cluster, const AppId& app) {
  const Message answer = cluster.call(
      Message::build([&](Draft out) { app.write(out.initListContainers().initApp()); }));
  std::string text;
  for (const auto report : answer->getContainers()) {
    text += fmt::format("{}s ", report.getContainer().getTimeLimitMs() / 1000);
  }
  return text;
}

// As if the manager had died just after it had stored a new limit.
void storeLimit(Cluster& cluster, const AppId& app, sim::Duration limit) {
  cluster.kill("manager");
  cluster.runFor(100ms);
  const std::string key = keys::spec(app.number);
  const Message request = Message::build([&](Draft out) {
    auto change = out.initStoreRequest().initChanges(1)[0];
    change.setKey(key);
    change.setPut(*cluster.disk().get(key));
    change.getPut().getSpec().getCommand().setTimeLimitMs(limit.count());
  });
  cluster.disk().commit(cluster.disk().epoch(), request->getStoreRequest().getChanges());
  cluster.start("manager");
}

Submission withGrace(sim::Duration grace, Submission work) {
  work.command.grace = grace;
  return work;
}

uint32_t sendSignal(Cluster& cluster, const AppId& app, const std::string& key) {
  const Message request = Message::build([&](Draft out) {
    app.write(out.initSignalApp().initApp());
    out.getSignalApp().setSignal(SIGUSR1);
    out.getSignalApp().setKey(key);
  });
  return cluster.call(request)->getSignalled();
}

TEST_CASE("a new time limit reaches running tasks, also on a node that was away") {
  Cluster cluster({.nodes = 2, .nodeSize = {1000, 4096}});
  const AppId app = cluster.submit(withGrace(30s, limited(60s, batch(2, "sleep 100s"))));
  runUntilRunning(cluster, 2);
  CHECK(limitsOf(cluster, app) == "60s 60s ");
  cluster.kill("node-2");
  storeLimit(cluster, app, 120s);
  cluster.runFor(5s);
  cluster.start("node-2");
  cluster.runFor(10s);
  CHECK(limitsOf(cluster, app) == "120s 120s ");
  CHECK(cluster.await(app)->getState() == AppState::SUCCEEDED);
}

TEST_CASE("a backfilled task is extended only as far as the reservation allows, while that lasts") {
  Cluster cluster({.nodes = 1});
  cluster.submit(limited(100s, batch(1, "sleep 1h")));
  const AppId large = cluster.submit(sized(2, batch(1, "sleep 1s")));
  const AppId small = cluster.submit(limited(30s, batch(1, "sleep 1h")));
  runUntilRunning(cluster, 2);
  storeLimit(cluster, small, 1000s);
  cluster.runFor(15s);
  CHECK(limitsOf(cluster, small) == "94s ");
  cluster.killApp(large);
  cluster.runFor(10s);
  CHECK(limitsOf(cluster, small) == "1000s ");
}

TEST_CASE("backfill allows for a task's own grace") {
  Cluster cluster({.nodes = 1});
  cluster.submit(limited(100s, batch(1, "sleep 1h")));
  cluster.submit(sized(2, batch(1, "sleep 1s")));
  const AppId slow = cluster.submit(withGrace(60s, limited(50s, batch(1, "sleep 1h"))));
  const AppId quick = cluster.submit(withGrace(40s, limited(50s, batch(1, "sleep 1h"))));
  cluster.runFor(2s);
  CHECK(limitsOf(cluster, slow).empty());
  CHECK(limitsOf(cluster, quick) == "50s ");
}

TEST_CASE("a queue bounds time limits and graces, at submission, on a move and for masters") {
  Cluster cluster({.config = "[queues.default]\n[queues.short]\nmax_time_limit = \"1m\"\n"
                             "max_grace = \"10s\"\n[queues.short.a]"});
  const Submission work = in("short.a", batch(1, "sleep 1h"));
  CHECK_THROWS_WITH_AS(cluster.submit(limited(61s, work)), doctest::Contains("max_time_limit"),
                       Error);
  CHECK_THROWS_WITH_AS(cluster.submit(withGrace(11s, work)), doctest::Contains("max_grace"), Error);
  const AppId bounded = cluster.submit(work);
  const AppId unbounded = cluster.submit(batch(1, "sleep 1h"));
  CHECK_THROWS_WITH_AS(cluster.move(unbounded, "short.a"), doctest::Contains("at most 1m"), Error);
  cluster.master("script", [] { return std::make_shared<Script>(1); });
  const AppId mastered = cluster.submit(in("short.a", managed("script")));
  runUntilRunning(cluster, 4);
  CHECK(limitsOf(cluster, bounded) == "60s ");
  CHECK(limitsOf(cluster, mastered) == "60s 60s ");

  const auto update = [&](std::chrono::milliseconds limit) {
    cluster.call(Message::build(updateRequest(bounded, {.timeLimit = limit})));
    cluster.runFor(1s);
    return limitsOf(cluster, bounded);
  };
  CHECK(update(30s) == "30s ");
  CHECK_THROWS_WITH_AS(update(61s), doctest::Contains("max_time_limit"), Error);
  CHECK_THROWS_WITH_AS(update(0s), doctest::Contains("at most 1m"), Error);
  CHECK(limitsOf(cluster, bounded) == "30s ");
}

TEST_CASE("a signal is sent once for each key, and to none while a node is away") {
  Cluster cluster({.nodes = 2, .nodeSize = {1000, 4096}});
  int heard = 0;
  cluster.program("listen",
                  [&](sim::Program& program) { program.onSignal = [&](int) { ++heard; }; });
  const AppId app = cluster.submit(batch(3, "listen"));
  runUntilRunning(cluster, 2);
  const uint32_t epoch = cluster.disk().epoch();
  CHECK(sendSignal(cluster, app, fmt::format("{}/a", epoch)) == 2);
  CHECK(sendSignal(cluster, app, fmt::format("{}/a", epoch)) == 2);
  cluster.runFor(1s);
  cluster.kill("node-2");
  restartManager(cluster, 1s);
  cluster.runFor(3s);
  CHECK_THROWS_WITH_AS(sendSignal(cluster, app, fmt::format("{}/a", epoch)),
                       doctest::Contains("may or may not have arrived"), Error);
  CHECK_THROWS_WITH_AS(sendSignal(cluster, app, fmt::format("{}/b", epoch + 1)),
                       doctest::Contains("node-2 is away"), Error);
  cluster.runFor(1s);
  CHECK(heard == 2);
}

TEST_CASE("a signal is named as the kill command names it") {
  for (const char* name : {"USR1", "SIGUSR1", "usr1", "10"}) {
    CHECK(parseSignal(name) == SIGUSR1);
  }
  for (const char* name : {"", "SIG", "0", "65", "-9", "USR3"}) {
    CHECK_THROWS_WITH_AS(parseSignal(name), doctest::Contains("is not a signal"), Error);
  }
}

}  // namespace
}  // namespace heddle::story
