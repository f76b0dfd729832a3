#include "tests/scenario/story.hpp"

namespace heddle::story {

TEST_CASE("a queue borrows up to its maximum, and says which limit holds it") {
  Cluster cluster({.config = kTwoQueues + "max = \"50%\""});
  const AppId app = cluster.submit(in("adhoc", batch(9, "sleep 1m")));
  cluster.runFor(2s);
  CHECK(cluster.running() == 3);
  CHECK(cluster.why(app) ==
        "queue 'adhoc' uses 3 cores and 3 GiB, and 1 core and 1 GiB more would pass its maximum of "
        "3 cores and 6 GiB (queues.adhoc.max)");
}

TEST_CASE("what policy can never allow is refused at submit") {
  Cluster cluster(
      {.config =
           kTwoQueues +
           "max = \"30%\"\n[queues.root]\nlargest = { memory = \"2G\" }\nmax_apps_per_user = 1"});
  CHECK_THROWS_WITH_AS(cluster.submit(in("adhoc", sized(2, batch(1, "sleep 1s")))),
                       doctest::Contains("queues.adhoc.max"), Error);
  CHECK_THROWS_WITH_AS(cluster.submit(in("prod", gang(7, "sleep 1s"))),
                       doctest::Contains("the nodes hold 6 at once"), Error);
  Submission large = in("prod", batch(1, "sleep 1s"));
  large.size.memoryMib = 3000;
  CHECK_THROWS_WITH_AS(cluster.submit(large), doctest::Contains("queues.prod.largest"), Error);
  cluster.submit(in("prod", batch(1, "sleep 1m")));
  CHECK_THROWS_WITH_AS(cluster.submit(in("prod", batch(1, "sleep 1s"))),
                       doctest::Contains("queues.prod.max_apps_per_user"), Error);
}

TEST_CASE("a master's ask that can never be met fails its task, and nothing else") {
  Cluster cluster;
  const auto master = std::make_shared<Script>(2);
  master->tasks[0].size.milliCores = 64'000;
  cluster.submitUnmanaged(master);
  runUntilRunning(cluster, 1);
  CHECK(master->failures.at(0).diagnostics.starts_with("no node is large enough for 64 cores"));
}

TEST_CASE("applications past the running limit wait their turn, also across a restart") {
  Cluster cluster({.config = "queues.default.max_running_apps = 1"});
  const AppId first = cluster.submit(batch(1, "sleep 30s"));
  Submission urgent = batch(1, "sleep 1s");
  urgent.priority = 9;
  runUntilRunning(cluster, 1);
  const AppId second = cluster.submit(urgent);
  restartManager(cluster, 1s);
  cluster.runFor(5s);
  CHECK(cluster.why(second) ==
        "queue 'default' has 1 running application, and its limit is 1 "
        "(queues.default.max_running_apps)");
  CHECK(cluster.await(first)->getFinishedAt() < cluster.await(second)->getFinishedAt());
}

TEST_CASE("masters cannot fill a cluster and starve their own workers") {
  Cluster cluster({.nodes = 1});
  cluster.master("worker", [] { return std::make_shared<Script>(1); });
  const AppId first = cluster.submit(sized(1, managed("worker")));
  const AppId second = cluster.submit(sized(1, managed("worker")));
  CHECK(cluster.why(second).ends_with("(queues.default.master_share)"));
  CHECK(cluster.await(first)->getState() == AppState::SUCCEEDED);
  CHECK(cluster.await(second)->getState() == AppState::SUCCEEDED);
}

TEST_CASE("a restart does not take an unmanaged application past a limit on applications") {
  Cluster cluster({.config = "queues.default.max_running_apps = 1"});
  const auto first = std::make_shared<Script>(1);
  first->worker = {"sleep", "1m"};
  const AppId holder = cluster.submitUnmanaged(first);
  runUntilRunning(cluster, 1);
  const AppId waiter = cluster.submitUnmanaged(std::make_shared<Script>(1));
  cluster.runFor(1s);
  restartManager(cluster, 1s);
  cluster.runFor(10s);
  CHECK(cluster.starts() == 1);
  CHECK(cluster.why(waiter).ends_with("(queues.default.max_running_apps)"));
  CHECK(cluster.await(holder)->getState() == AppState::SUCCEEDED);
  CHECK(cluster.await(waiter)->getState() == AppState::SUCCEEDED);
}

TEST_CASE("what is reserved is not reported as used, by a queue or by its user") {
  Cluster cluster({.nodes = 1});
  cluster.submit(batch(1, "sleep 1h"));
  cluster.submit(sized(2, batch(1, "sleep 1h")));
  cluster.runFor(1s);
  const Message answer = cluster.call(Message::build([](Draft out) { out.setListQueues(); }));
  const auto queue = answer->getQueues()[1];
  CHECK(queue.getReserved().getMilliCores() == 2000);
  CHECK(queue.getUsed().getMilliCores() == 1000);
  REQUIRE(queue.getUsers().size() == 1);
  CHECK(queue.getUsers()[0].getUsed().getMilliCores() == 1000);
}

TEST_CASE("fair order shares a queue between applications") {
  Cluster cluster({.config = "queues.default.order = \"drf\""});
  const AppId older = cluster.submit(batch(600, "sleep 1s"));
  const AppId newer = cluster.submit(batch(600, "sleep 1s"));
  cluster.runFor(5500ms);
  CHECK(cluster.status(older)->getContainers() == 3);
  CHECK(cluster.status(newer)->getContainers() == 3);
}

TEST_CASE("a move carries an application's use to its new queue") {
  Cluster cluster({.config = kTwoQueues + "max = \"50%\""});
  const AppId app = cluster.submit(in("adhoc", batch(9, "sleep 1m")));
  runUntilRunning(cluster, 3);
  cluster.move(app, "prod");
  runUntilRunning(cluster, 6);
  restartManager(cluster, 1s);
  CHECK(view(cluster.status(app)->getQueue()) == "prod");
  CHECK(cluster.starts() == 6);
}

TEST_CASE("a reload applies whole or not at all, kills nothing, and survives a restart") {
  Cluster cluster({.config = kTwoQueues});
  const AppId app = cluster.submit(in("adhoc", batch(6, "sleep 1m")));
  runUntilRunning(cluster, 6);
  CHECK_THROWS_WITH_AS(cluster.reload("[queues.other]"),
                       doctest::Contains("queue 'adhoc' has 1 unfinished application"), Error);
  cluster.reload(kTwoQueues + "max = \"30%\"\nstate = \"stopped\"");
  restartManager(cluster, 1s);
  CHECK_THROWS_WITH_AS(cluster.submit(in("adhoc", batch(1, "sleep 1s"))),
                       doctest::Contains("is stopped"), Error);
  CHECK(cluster.await(app)->getState() == AppState::SUCCEEDED);
  CHECK(cluster.starts() == 6);
}

TEST_CASE("an application runs after those it names, and fails if they do") {
  Cluster cluster;
  const auto after = [&](AppId earlier, const char* command) {
    Submission work = batch(1, command);
    work.after = {earlier};
    return cluster.submit(work);
  };
  const AppId first = cluster.submit(batch(1, "sleep 10s"));
  const AppId second = after(first, "sleep 1s 3");
  const AppId third = after(second, "sleep 1s");
  restartManager(cluster, 1s);
  CHECK(cluster.why(second) == "it runs after application 1 (--after)");
  CHECK(view(cluster.await(third)->getOutcome().getDiagnostics()) ==
        "it was to run after application 2, which did not succeed");
  CHECK(cluster.starts() == 2);
}

}  // namespace heddle::story
