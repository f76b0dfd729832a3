#include "tests/scenario/story.hpp"

namespace heddle::story {

TEST_CASE("a batch spreads over the nodes and gives its capacity back") {
  Cluster cluster;
  const AppId app = cluster.submit(batch(9, "sleep 1s"));
  runUntilRunning(cluster, 6);
  CHECK(cluster.runningOn("node-3") == 2);
  CHECK(cluster.await(app)->getTasks().getSucceeded() == 9);
  cluster.settle();
  CHECK(cluster.starts() == 9);
}

TEST_CASE("a failed task runs again until its retries are spent") {
  Cluster cluster;
  Submission work = batch(1, "sleep 1s 7");
  work.batch.retries = 2;
  const AppReport report = cluster.await(cluster.submit(work));
  CHECK(report->getState() == AppState::FAILED);
  CHECK(report->getOutcome().getExitCode() == 7);
  CHECK(cluster.starts() == 3);
}

TEST_CASE("a task that was told to stop has timed out, even if it then exits 0") {
  Cluster cluster;
  cluster.program("polite", [](sim::Program& program) {
    program.onTerminate = [&program] { program.exit(0); };
  });
  Submission work = batch(1, "polite");
  work.command.timeLimit = 3s;
  const AppId app = cluster.submit(work);
  CHECK(cluster.await(app)->getOutcome().getExitCode() == 124);
  CHECK(cluster.results(app)[0]->getRun().getExit().getReason() == ExitReason::TIMED_OUT);
}

TEST_CASE("a kill frees resources only once the containers are gone") {
  Cluster cluster({.nodes = 1});
  cluster.program("stubborn", [](sim::Program& program) { program.onTerminate = [] {}; });
  const AppId first = cluster.submit(batch(5, "stubborn"));
  runUntilRunning(cluster, 2);
  const AppId second = cluster.submit(batch(1, "sleep 1s"));
  cluster.killApp(first);
  cluster.runFor(4s);
  CHECK(cluster.status(first)->getState() == AppState::FINISHING);
  CHECK(cluster.status(second)->getState() == AppState::PENDING);
  CHECK(cluster.await(first)->getState() == AppState::KILLED);
  CHECK(cluster.await(second)->getState() == AppState::SUCCEEDED);
}

TEST_CASE("a higher priority goes first, and then the older application") {
  Cluster cluster({.nodes = 1, .nodeSize = {1000, 1024}});
  cluster.submit(batch(1, "sleep 1s"));
  Submission urgent = batch(1, "sleep 1s");
  urgent.priority = 5;
  const AppId older = cluster.submit(batch(1, "sleep 1s"));
  const AppId newer = cluster.submit(batch(1, "sleep 1s"));
  const AppId last = cluster.submit(urgent);
  CHECK(cluster.await(last)->getFinishedAt() < cluster.await(older)->getFinishedAt());
  CHECK(cluster.await(older)->getFinishedAt() < cluster.await(newer)->getFinishedAt());
}

TEST_CASE("a raised priority takes effect at once, and outlasts a restart") {
  Cluster cluster({.nodes = 1});
  const AppId older = cluster.submit(batch(4, "sleep 10s"));
  const AppId newer = cluster.submit(batch(2, "sleep 10s"));
  cluster.call(Message::build([&](Draft out) {
    newer.write(out.initPrioritise().initApp());
    out.getPrioritise().setPriority(1);
  }));
  SUBCASE("at once") {}
  SUBCASE("after a restart") {
    restartManager(cluster, 1s);
  }
  CHECK(cluster.await(newer)->getFinishedAt() < cluster.await(older)->getFinishedAt());
}

TEST_CASE("a task larger than every node is refused, and a default one fits the smallest") {
  Cluster cluster({.nodeSize = {4000, 2048}});
  Submission huge = batch(1, "sleep 1s");
  huge.size.milliCores = 5000;
  CHECK_THROWS_WITH_AS(cluster.submit(huge),
                       doctest::Contains("no node is large enough for 5 cores"), Error);
  const AppId app = cluster.submit(batch(1, "sleep 1s"));
  cluster.await(app);
  CHECK(cluster.results(app)[0]->getRun().getContainer().getSize().getMemoryMib() == 512);
}

TEST_CASE("finished history is pruned, from memory and from the store") {
  Cluster cluster({.nodes = 1, .config = "history.applications = 1"});
  const AppId old = cluster.submit(batch(20, "sleep 1ms"));
  cluster.await(old);
  const AppId kept = cluster.submit(batch(1, "sleep 1ms"));
  cluster.runFor(11min);
  CHECK_THROWS_WITH_AS(cluster.status(old), doctest::Contains("pruned"), Error);
  CHECK(cluster.status(kept)->getState() == AppState::SUCCEEDED);
  // The cluster, its clock, its node, one application with its spec, task and container, the
  // day's usage with its state, and the note of what its user lost. Also its user's past use.
  CHECK(cluster.disk().size() == 11);
}

TEST_CASE("one seed always gives one trace") {
  const auto traceOf = [](uint64_t seed) {
    std::string trace;
    Cluster cluster({.seed = seed, .tracer = [&](const std::string& line) { trace += line; }});
    cluster.await(cluster.submit(batch(9, "sleep 1s")));
    return std::string(trace);
  };
  CHECK(traceOf(7) == traceOf(7));
  CHECK(traceOf(7) != traceOf(8));
}

}  // namespace heddle::story
