#include "tests/scenario/story.hpp"

namespace heddle::story {

TEST_CASE("a restarted manager adopts running containers, and counts them against their nodes") {
  Cluster cluster;
  const AppId app = cluster.submit(batch(8, "sleep 30s"));
  runUntilRunning(cluster, 6);
  restartManager(cluster, 2s);
  cluster.runFor(5s);
  CHECK(cluster.status(app)->getContainers() == 6);
  CHECK(cluster.starts() == 6);
  CHECK(cluster.await(app)->getState() == AppState::SUCCEEDED);
  CHECK(cluster.starts() == 8);
}

TEST_CASE("tasks that end during an outage are recorded once, with their true statuses") {
  Cluster cluster;
  const AppId app = cluster.submit(batch(4, "sleep 2s 9"));
  runUntilRunning(cluster, 4);
  restartManager(cluster, 5min);
  CHECK(cluster.await(app)->getTasks().getFailed() == 4);
  CHECK(cluster.results(app)[3]->getRun().getExit().getStatus() == 9);
  CHECK(cluster.starts() == 4);
}

TEST_CASE("a submit whose answer is lost is repeated, and not doubled") {
  Cluster cluster;
  cluster.network().drop({.to = "client", .carrying = Kind::APP});
  const AppId app = cluster.submit(batch(1, "sleep 1s"));
  cluster.settle();
  CHECK(app.number == 1);
  CHECK(cluster.starts() == 1);
}

TEST_CASE("a manager killed at any step of a task's life runs it exactly once") {
  for (uint64_t step = 0; step < 120; ++step) {
    Cluster cluster({.seed = step, .nodes = 1});
    cluster.afterSteps(step, [&] {
      cluster.kill("manager");
      cluster.start("manager");
    });
    CHECK(cluster.await(cluster.submit(batch(1, "sleep 1ms")))->getState() == AppState::SUCCEEDED);
    CHECK(cluster.starts() == 1);
  }
}

TEST_CASE("an exception in any of the manager's actors is recovered from") {
  for (const char* actor :
       {"manager/manager", "manager/scheduler", "manager/store", "manager/batch-1"}) {
    Cluster cluster;
    const AppId app = cluster.submit(batch(12, "sleep 1s"));
    runUntilRunning(cluster, 6);
    cluster.crash(actor);
    CHECK(cluster.await(app)->getState() == AppState::SUCCEEDED);
    CHECK(cluster.starts() == 12);
  }
}

TEST_CASE("a batch master that keeps crashing fails only its own application") {
  Cluster cluster;
  cluster.crash("manager/batch-1");
  cluster.crash("manager/batch-1");
  const AppId doomed = cluster.submit(batch(1, "sleep 1s"));
  const AppId other = cluster.submit(batch(1, "sleep 1s"));
  CHECK(cluster.await(doomed)->getState() == AppState::FAILED);
  CHECK(cluster.await(other)->getState() == AppState::SUCCEEDED);
  CHECK(cluster.disk().epoch() == 1);
}

TEST_CASE("a full disk refuses new work by name, and loses none of the old") {
  Cluster cluster;
  const AppId app = cluster.submit(batch(8, "sleep 5s"));
  runUntilRunning(cluster, 6);
  cluster.disk().failWrites(2min);
  CHECK_THROWS_WITH_AS(cluster.submit(batch(1, "sleep 1s")),
                       "not submitted: the simulated disk is full", Error);
  CHECK_THROWS_WITH_AS(cluster.submit(batch(1, "sleep 1s")),
                       "not submitted: the simulated disk is full", Error);
  CHECK(cluster.status(app)->getState() == AppState::RUNNING);
  CHECK(cluster.await(app)->getState() == AppState::SUCCEEDED);
  CHECK(cluster.starts() == 8);
}

TEST_CASE("a manager that can store nothing still counts the unfinished applications") {
  Cluster cluster;
  cluster.submit(batch(1, "sleep 5m"));
  cluster.disk().failWrites(2min);
  restartManager(cluster, 1s);
  const Message answer = cluster.call(Message::build([](Draft out) { out.setGetInfo(); }));
  CHECK(answer->getInfo().getStoreError().size() > 0);
  CHECK(answer->getInfo().getUnfinishedApps() == 1);
}

TEST_CASE("nothing is acknowledged or launched while the store stalls") {
  Cluster cluster;
  cluster.disk().stall(8s);
  bool answered = false;
  cluster.submitLater(batch(1, "sleep 1s"), [&](const Message&) { answered = true; });
  cluster.runFor(7s);
  CHECK_FALSE(answered);
  CHECK(cluster.starts() == 0);
  cluster.settle();
  CHECK(cluster.starts() == 1);
}

TEST_CASE("a manager that has been replaced can store nothing more") {
  Cluster cluster;
  const AppId app = cluster.submit(batch(12, "sleep 1s"));
  runUntilRunning(cluster, 6);
  cluster.failOver();
  CHECK(cluster.await(app)->getState() == AppState::SUCCEEDED);
  CHECK(cluster.starts() == 12);
}

TEST_CASE("the peers of a leader that is cut off reach its successor as soon as that begins") {
  Cluster cluster;
  const AppId app = cluster.submit(batch(6, "sleep 30s"));
  runUntilRunning(cluster, 6);
  cluster.mute("manager");
  cluster.runFor(3s);
  const auto elected = cluster.timeline().now();
  cluster.failOver();
  cluster.runFor(50ms);
  for (const unsigned node : {1, 2, 3}) {
    CHECK(stateOfNode(cluster, node) == wire::NodeState::RUNNING);
  }
  CHECK(cluster.timeline().now() - elected < 200ms);
  CHECK(cluster.await(app)->getState() == AppState::SUCCEEDED);
  CHECK(cluster.starts() == 6);
}

TEST_CASE("a clock that jumps loses no node") {
  Cluster cluster;
  const AppId app = cluster.submit(batch(6, "sleep 30s"));
  runUntilRunning(cluster, 6);
  cluster.skewClock("manager", 5h);
  CHECK(cluster.await(app)->getState() == AppState::SUCCEEDED);
  CHECK(cluster.starts() == 6);
}

}  // namespace heddle::story
