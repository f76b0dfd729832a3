#include "tests/scenario/story.hpp"

namespace heddle::story {

TEST_CASE(
    "borrowed space is taken back within the grace period, and the tasks run again for free") {
  Cluster cluster({.config = kTwoQueues});
  cluster.program("stubborn", [](sim::Program& program) {
    program.onTerminate = [] {};
    program.after(2min, [&program] { program.exit(0); });
  });
  const AppId borrower = cluster.submit(in("adhoc", batch(6, "stubborn")));
  runUntilRunning(cluster, 6);
  const AppId owner = cluster.submit(in("prod", batch(6, "sleep 1m")));
  cluster.runFor(14s);
  CHECK(cluster.why(owner).ends_with("within 15 s (preemption.grace)"));
  CHECK(cluster.starts() == 6);
  cluster.runFor(2s);
  CHECK(cluster.status(owner)->getTasks().getRunning() == 4);
  CHECK(cluster.await(borrower)->getState() == AppState::SUCCEEDED);
  CHECK(cluster.results(borrower)[0]->getRuns() == 1);  // The newest went first.
  CHECK(cluster.results(borrower)[5]->getRuns() == 2);
}

TEST_CASE("a gang gets its guarantee back, though it needs more than one round may take") {
  std::string limit;
  SUBCASE("by the pace") {
    limit = "preemption.pace = \"25%\"\n";
  }
  SUBCASE("by the limit on a round") {
    limit = "preemption.round_limit = \"10%\"\n";
  }
  Cluster cluster({.config = limit + kTwoQueues});
  const AppId borrower = cluster.submit(in("adhoc", batch(6, "sleep 1h")));
  runUntilRunning(cluster, 6);
  const AppId owner = cluster.submit(in("prod", gang(4, "sleep 1h")));
  cluster.runFor(30s);
  CHECK(cluster.status(owner)->getTasks().getRunning() == 4);
  CHECK(cluster.status(borrower)->getPreempted() == 4);
}

TEST_CASE("a task that exits 0 at the warning has still been preempted") {
  Cluster cluster({.nodes = 1, .config = kTwoQueues});
  cluster.program("polite", [](sim::Program& program) {
    program.onTerminate = [&program] { program.exit(0); };
    program.after(1min, [&program] { program.exit(0); });
  });
  const AppId borrower = cluster.submit(in("adhoc", batch(2, "polite")));
  runUntilRunning(cluster, 2);
  const AppReport owner = cluster.await(cluster.submit(in("prod", batch(1, "sleep 1s"))));
  CHECK(owner->getFinishedAt() - owner->getSubmittedAt() < 2000);
  cluster.await(borrower);
  CHECK(cluster.results(borrower)[1]->getRuns() == 2);
}

TEST_CASE("only what clears one node is evicted") {
  Cluster cluster({.config = kTwoQueues});
  cluster.submit(in("adhoc", batch(6, "sleep 1h")));
  runUntilRunning(cluster, 6);
  cluster.submit(in("prod", sized(2, batch(1, "sleep 1h"))));
  cluster.runFor(5min);
  CHECK(cluster.running() == 5);
  CHECK(cluster.starts() == 7);
}

TEST_CASE("nothing is evicted from a queue that has opted out, or for work that could not use it") {
  Cluster cluster({.config = kTwoQueues + "[queues.safe]\npreemptable = false"});
  Submission pinned = in("safe", batch(2, "sleep 1h"));
  pinned.constraints = {.hosts = {"node-1"}, .strict = true};
  cluster.submit(pinned);
  cluster.submit(in("adhoc", batch(4, "sleep 1h")));
  runUntilRunning(cluster, 6);
  cluster.submit(in("prod", pinned));
  cluster.runFor(5min);
  CHECK(cluster.starts() == 6);
}

TEST_CASE("a warned master may give back another container in its place") {
  Cluster cluster(
      {.nodes = 2, .nodeSize = {1000, 1024}, .config = "[queues.default]\n[queues.prod]"});
  const auto master = std::make_shared<Script>(2);
  master->worker = {"sleep", "1h"};
  master->onWarning = [&](Application& app) { app.release(master->allocated.front()); };
  cluster.submitUnmanaged(master);
  runUntilRunning(cluster, 2);
  cluster.submit(in("prod", batch(1, "sleep 1h")));
  cluster.runFor(1min);
  REQUIRE(master->failures.size() == 1);
  CHECK(master->failures[0].reason == ExitReason::RELEASED);
}

TEST_CASE("a queue guaranteed less than one container gets one, and keeps it") {
  Cluster cluster({.config = "queues.big.guarantee = \"99%\"\nqueues.tiny.guarantee = \"1%\""});
  cluster.submit(in("big", batch(9, "sleep 1h")));
  runUntilRunning(cluster, 6);
  const AppId app = cluster.submit(in("tiny", batch(3, "sleep 1h")));
  cluster.runFor(5min);
  CHECK(cluster.status(app)->getContainers() == 1);
  CHECK(cluster.starts() == 7);
}

TEST_CASE("a queue takes its share of a parent that is at its maximum, though nodes are idle") {
  Cluster cluster({.config =
                       "queues.team = { max = \"50%\" }\n"
                       "[queues.\"team.a\"]\n[queues.\"team.b\"]\nweight = 2\n[queues.other]"});
  cluster.submit(in("team.a", batch(9, "sleep 1h")));
  runUntilRunning(cluster, 3);
  const AppId app = cluster.submit(in("team.b", batch(9, "sleep 1h")));
  cluster.runFor(5min);
  CHECK(cluster.status(app)->getContainers() == 2);
  CHECK(cluster.starts() == 5);
}

}  // namespace heddle::story
