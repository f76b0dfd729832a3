#include "runtime/client/connection/steering.hpp"

#include "actors/appmaster/batch/retry_queue.hpp"
#include "tests/scenario/story.hpp"

namespace heddle::story {
namespace {

AppReport steer(Cluster& cluster, const FillRequest& request) {
  return AppReport(cluster.call(Message::build(request))->getApp());
}

Submission retried(uint32_t retries, Submission work) {
  work.batch.retries = retries;
  return work;
}

std::string causeOfWait(Cluster& cluster, const AppId& app) {
  return str(cluster.call(Message::build([&](Draft out) { app.write(out.initWhy()); }))
                 ->getExplanation()
                 .getCause());
}

}  // namespace

TEST_CASE("steering: no more tasks run than the limit, as it is at the time") {
  Cluster cluster;
  Submission work = batch(20, "sleep 10s");
  work.batch.maxRunning = 2;
  const AppId app = cluster.submit(work);
  cluster.runFor(15s);
  CHECK(cluster.starts() == 4);
  CHECK(causeOfWait(cluster, app) == "max_running");
  steer(cluster, updateRequest(app, {.maxRunning = 5}));
  runUntilRunning(cluster, 5);
  steer(cluster, updateRequest(app, {.maxRunning = 1}));
  restartManager(cluster, 1s);
  CHECK(cluster.running() == 5);
  cluster.runFor(15s);
  CHECK(cluster.running() == 1);
  CHECK(cluster.await(app)->getState() == AppState::SUCCEEDED);

  work.constraints.gang = true;
  work.batch.tasks = 3;
  CHECK_THROWS_WITH_AS(cluster.submit(work), doctest::Contains("--max-running allows 2"), Error);
}

TEST_CASE("steering: a hold outlasts a failover, and later tasks get the new size") {
  Cluster cluster({.nodes = 1});
  const AppId app = cluster.submit(batch(3, "sleep 5s"));
  runUntilRunning(cluster, 2);
  CHECK(steer(cluster, holdRequest(app, true))->getOnHold());
  CHECK_THROWS_WITH_AS(steer(cluster, updateRequest(app, {.milliCores = 3000})),
                       doctest::Contains("no node is large enough"), Error);
  steer(cluster, updateRequest(app, {.memoryMib = 2048}));
  cluster.failOver();
  cluster.runFor(1min);
  CHECK(cluster.starts() == 2);
  CHECK(causeOfWait(cluster, app) == "on_hold");
  steer(cluster, holdRequest(app, false));
  CHECK(cluster.await(app)->getState() == AppState::SUCCEEDED);
  CHECK(cluster.results(app)[0]->getRun().getContainer().getSize().getMemoryMib() == 1024);
  CHECK(cluster.results(app)[2]->getRun().getContainer().getSize().getMemoryMib() == 2048);
}

TEST_CASE("steering: millions of tasks are cancelled without a record of each") {
  Cluster cluster({.nodes = 1});
  Submission work = retried(3, batch(1, "sleep 10s"));
  work.batch.numbers = "1-19999999:2";
  const AppId app = cluster.submit(work);
  runUntilRunning(cluster, 2);
  CHECK_THROWS_WITH_AS(steer(cluster, cancelRequest(app, TaskNumbers::parse("1-2"))),
                       doctest::Contains("no task 2"), Error);
  steer(cluster, cancelRequest(app, TaskNumbers::parse("3-9999999:2,10000003-19999995:2")));
  cluster.runFor(3s);
  restartManager(cluster, 1s);
  const AppReport report = cluster.await(app);
  CHECK(report->getTasks().getSucceeded() == 4);
  CHECK(report->getTasks().getStopped() == 1);
  CHECK(cluster.starts() == 5);
  CHECK(view(report->getOutcome().getDiagnostics()) == "9999996 of 10000000 tasks were cancelled");
}

TEST_CASE("steering: retries back off up to a minute, whatever the clock does") {
  CHECK(backOffAfter(1) == 0s);
  CHECK(backOffAfter(4) == 4s);
  CHECK(backOffAfter(1000) == 60s);

  Cluster cluster;
  const AppId app = cluster.submit(retried(1000, batch(1, "sleep 1ms 7")));
  cluster.runFor(20s);  // It ran twice at once, and then after 1, 3, 7 and 15 seconds.
  CHECK(cluster.starts() == 6);
  CHECK(causeOfWait(cluster, app) == "backoff");
  SUBCASE("undisturbed") {}
  SUBCASE("the clock jumps ahead") {
    cluster.skewClock("manager", 1h);
  }
  SUBCASE("a manager starts with its clock behind") {
    cluster.skewClock("manager", -1h);
    restartManager(cluster, 1s);
  }
  cluster.runFor(5s);
  CHECK(cluster.starts() == 6);
  cluster.runFor(20s);
  CHECK(cluster.starts() == 7);
  steer(cluster, updateRequest(app, {.retries = 0}));
  CHECK(cluster.await(app)->getOutcome().getExitCode() == 7);
  CHECK(cluster.starts() == 7);
}

TEST_CASE("steering: a gang backs off, and gives up, as a whole") {
  Cluster cluster;
  const AppId app = cluster.submit(retried(1000, gang(3, "sleep 1ms 7")));
  cluster.runFor(2min);
  const size_t starts = cluster.starts();
  CHECK(starts <= 3 * 9);
  CHECK_THROWS_WITH_AS(steer(cluster, cancelRequest(app, TaskNumbers(0, 1))),
                       doctest::Contains("is a gang"), Error);
  steer(cluster, updateRequest(app, {.retries = 1}));
  CHECK(resultsOf(*cluster.await(app)) == 3);
  CHECK(cluster.starts() == starts);
}

}  // namespace heddle::story
