#include "tests/scenario/story.hpp"

namespace heddle::story {

TEST_CASE("killed tasks are stopped, and are neither failures nor progress") {
  Cluster cluster({.nodes = 1});
  const AppId app = cluster.submit(batch(10, "sleep 10s"));
  cluster.runUntil([&] { return cluster.starts() == 4; });
  cluster.killApp(app);
  SUBCASE("by their master") {}
  SUBCASE("across a restart") {
    restartManager(cluster, 1s);
  }
  SUBCASE("with no master") {
    cluster.crash("manager/batch-1");
  }
  cluster.await(app);
  restartManager(cluster, 1s);
  const AppReport report = cluster.status(app);
  CHECK(report->getTasks().getSucceeded() == 2);
  CHECK(report->getTasks().getFailed() == 0);
  CHECK(report->getTasks().getStopped() == 2);
  CHECK(report->getProgress() == doctest::Approx(0.2));
}

TEST_CASE("only the member of a gang that failed has failed") {
  Cluster cluster;
  cluster.program("member", [](sim::Program& program) {
    if (program.variable("HEDDLE_GANG_RANK") == "2") {
      program.after(1s, [&program] { program.exit(9); });
    }
  });
  const AppReport report = cluster.await(cluster.submit(gang(4, "member")));
  CHECK(report->getState() == AppState::FAILED);
  CHECK(report->getTasks().getFailed() == 1);
  CHECK(report->getTasks().getStopped() == 3);
}

TEST_CASE("an end that a node reports twice is counted once") {
  Cluster cluster({.nodes = 1});
  cluster.program("uneven", [](sim::Program& program) {
    const bool first = program.variable("HEDDLE_TASK_INDEX") == "1";
    program.after(first ? 10s : 40s, [&program] { program.exit(0); });
  });
  const AppId app = cluster.submit(batch(2, "uneven"));
  cluster.network().drop({.from = "manager", .carrying = Kind::FORGET});
  cluster.runUntil([&] { return !cluster.results(app).empty(); });
  SUBCASE("to one manager") {}
  SUBCASE("to its successor") {
    restartManager(cluster, 1s);
  }
  CHECK(cluster.await(app)->getConsumed().getCoreSeconds() == doctest::Approx(50).epsilon(0.01));
}

TEST_CASE("a preemption is counted once, whenever the manager restarts") {
  for (uint64_t step = 0; step < 40; step += 2) {
    Cluster cluster(
        {.seed = step, .nodes = 1, .config = "preemption.grace = \"1s\"\n" + kTwoQueues});
    std::set<ContainerId> preempted;
    cluster.overhear([&](Received message) {
      if (message.isContainerEnded() &&
          message.getContainerEnded().getExit().getReason() == ExitReason::PREEMPTED) {
        preempted.insert(ContainerId::of(message.getContainerEnded()));
      }
    });
    const AppId borrower = cluster.submit(in("adhoc", batch(2, "sleep 20s")));
    runUntilRunning(cluster, 2);
    cluster.submit(in("prod", batch(1, "sleep 2s")));
    runUntilRunning(cluster, 1);
    cluster.network().drop({.from = "manager", .carrying = Kind::FORGET});
    cluster.afterSteps(step, [&] {
      cluster.kill("manager");
      cluster.start("manager");
    });
    const AppReport report = cluster.await(borrower);
    CHECK(report->getPreempted() == preempted.size());
  }
}

}  // namespace heddle::story
