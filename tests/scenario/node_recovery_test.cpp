#include "tests/scenario/story.hpp"

namespace heddle::story {

TEST_CASE("containers outlive their agent, and their true statuses arrive when it returns") {
  Cluster cluster({.nodes = 1});
  const AppId app = cluster.submit(batch(1, "sleep 5s 42"));
  runUntilRunning(cluster, 1);
  cluster.kill("node-1");
  cluster.runFor(20s);
  cluster.start("node-1");
  CHECK(cluster.await(app)->getOutcome().getExitCode() == 42);
  CHECK(cluster.starts() == 1);
}

TEST_CASE("when a keeper dies its tasks are lost, and run again without using a retry") {
  Cluster cluster({.nodes = 1});
  const AppId app = cluster.submit(batch(2, "sleep 5s"));
  runUntilRunning(cluster, 2);
  cluster.kill("node-1.keeper");
  CHECK(cluster.await(app)->getState() == AppState::SUCCEEDED);
  CHECK(cluster.results(app)[0]->getRuns() == 2);
}

TEST_CASE("a brief partition runs nothing twice") {
  Cluster cluster;
  const AppId app = cluster.submit(batch(6, "sleep 10s"));
  runUntilRunning(cluster, 6);
  cluster.network().cut("manager", "node-2");
  cluster.runFor(40s);
  CHECK(stateOfNode(cluster, 2) == wire::NodeState::SUSPECT);
  cluster.network().heal("manager", "node-2");
  CHECK(cluster.await(app)->getState() == AppState::SUCCEEDED);
  CHECK(cluster.starts() == 6);
}

TEST_CASE("nodes of a large cluster beat seldom, and follow a shortened timeout unsuspected") {
  Cluster cluster({.nodes = 12, .actsLarge = true});
  size_t closed = 0;
  size_t heartbeats = 0;
  cluster.runFor(30s);
  cluster.overhear([&](Received message) {
    closed += message.isClosed() ? 1 : 0;
    heartbeats += message.isHeartbeatInterval() && message.getHeartbeatInterval() == 12 ? 1 : 0;
  });
  cluster.runFor(120s);
  CHECK(heartbeats == 2 * 12 * 10);  // With their answers.
  cluster.reload("timeouts.node = \"4s\"");
  cluster.runFor(40s);
  CHECK(closed == 0);
  cluster.network().cut("manager", "node-1");
  cluster.runFor(6s);
  CHECK(stateOfNode(cluster, 1) == wire::NodeState::LOST);
}

TEST_CASE("a lost node's tasks run elsewhere, and its stale containers die when it returns") {
  Cluster cluster({.nodes = 2, .nodeSize = {1000, 1024}});
  const AppId app = cluster.submit(batch(2, "sleep 3m"));
  runUntilRunning(cluster, 2);
  cluster.network().cutOneWay("node-2", "manager");
  cluster.runFor(70s);
  CHECK(stateOfNode(cluster, 2) == wire::NodeState::LOST);
  cluster.network().heal("manager", "node-2");
  cluster.runUntil([&] { return cluster.runningOn("node-2") == 0; }, 5s);
  CHECK(cluster.await(app)->getState() == AppState::SUCCEEDED);
  CHECK(cluster.starts() == 3);
}

TEST_CASE("a result from a lost node is ignored, even after the manager has restarted") {
  Cluster cluster({.nodes = 2});
  cluster.program("fails-first", [&](sim::Program& program) {
    program.after(10s,
                  [&program, status = cluster.starts() == 1 ? 1 : 0] { program.exit(status); });
  });
  const AppId app = cluster.submit(batch(1, "fails-first"));
  runUntilRunning(cluster, 1);
  cluster.network().cut("manager", cluster.runningOn("node-1") == 1 ? "node-1" : "node-2");
  cluster.runUntil([&] { return cluster.starts() == 2; });
  restartManager(cluster, 1s);
  cluster.mend();
  CHECK(cluster.await(app)->getState() == AppState::SUCCEEDED);
}

TEST_CASE("a dropped, repeated, late or overtaken message changes no outcome") {
  for (const auto kind : {Kind::LAUNCH, Kind::CONTAINER_ENDED, Kind::FORGET}) {
    Cluster cluster;
    cluster.network().drop({.carrying = kind});
    cluster.network().duplicate({.carrying = kind, .times = 3});
    cluster.network().delay({.carrying = kind}, 3s);
    cluster.network().reorder({.carrying = kind}, 3s);
    CHECK(cluster.await(cluster.submit(batch(30, "sleep 1s")))->getState() == AppState::SUCCEEDED);
    CHECK(cluster.starts() == 30);
  }
}

TEST_CASE("a registration that arrives after a newer one disowns nothing") {
  Cluster cluster({.nodes = 1});
  cluster.network().delay({.carrying = Kind::REGISTER_NODE}, 15s);
  restartManager(cluster, 1s);
  CHECK(cluster.await(cluster.submit(batch(1, "sleep 30s")))->getState() == AppState::SUCCEEDED);
  CHECK(cluster.starts() == 1);
}

}  // namespace heddle::story
