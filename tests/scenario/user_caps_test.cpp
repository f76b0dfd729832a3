#include <string>

#include "tests/scenario/story.hpp"

namespace heddle::story {
namespace {

const std::string kTwoGpusEach = "scheduling.max_per_user = { gpu = 2 }\n";

Submission withGpu(Submission work) {
  work.size.named["gpu"] = 1;
  return work;
}

}  // namespace

TEST_CASE("a cap holds over queues and labels, and work that needs none of it goes on") {
  Cluster cluster({.nodes = 2,
                   .nodeSize = {8000, 8192, {{"gpu", 4}}},
                   .config = kTwoGpusEach + kTwoQueues,
                   .labels = {{"node-2", "fast"}}});
  cluster.submit(in("prod", withGpu(batch(1, "sleep 10s"))));
  Submission fast = in("adhoc", withGpu(batch(3, "sleep 1m")));
  fast.constraints.label = "fast";
  const AppId capped = cluster.submit(fast);
  cluster.runFor(1s);
  CHECK(cluster.running() == 2);
  CHECK(cluster.why(capped).ends_with(
      "uses 2 gpu in all, and 1 gpu more would pass their cap of 2 gpu (scheduling.max_per_user)"));
  CHECK(cluster.await(cluster.submit(in("adhoc", batch(4, "sleep 1s"))))->getState() ==
        AppState::SUCCEEDED);
  CHECK_THROWS_WITH(cluster.submit(in("prod", withGpu(gang(3, "sleep 1s")))),
                    doctest::Contains("may never use more than 2 gpu"));
  cluster.runFor(10s);
  CHECK(cluster.runningOn("node-2") == 2);
  cluster.reload(kTwoQueues);
  cluster.runFor(1s);
  CHECK(cluster.runningOn("node-2") == 3);
}

TEST_CASE("a cap holds while a node has yet to say what it runs") {
  Cluster cluster({.nodes = 2, .nodeSize = {8000, 8192, {{"gpu", 2}}}, .config = kTwoGpusEach});
  Submission first = withGpu(batch(2, "sleep 2m"));
  first.constraints.avoid = {"node-1"};
  cluster.submit(first);
  runUntilRunning(cluster, 2);
  const AppId second = cluster.submit(withGpu(batch(2, "sleep 1s")));
  cluster.kill("node-2");
  restartManager(cluster, 1s);
  cluster.runFor(20s);
  CHECK(cluster.why(second).find("yet to register") != std::string::npos);
  cluster.start("node-2");
  cluster.runFor(20s);
  CHECK(cluster.starts() == 2);
  cluster.settle();
}

TEST_CASE("preemption takes no more than the cap lets its user have") {
  Cluster cluster({.nodes = 1,
                   .nodeSize = {10'000, 10'240, {{"gpu", 10}}},
                   .config = kTwoGpusEach + "preemption.grace = \"1s\"\n" + kTwoQueues});
  const AppId borrower = cluster.submit(in("adhoc", batch(10, "sleep 5m")));
  runUntilRunning(cluster, 10);
  const AppId capped = cluster.submit(in("prod", withGpu(batch(6, "sleep 5m"))));
  cluster.runFor(30s);
  CHECK(cluster.status(capped)->getContainers() == 2);
  CHECK(cluster.status(borrower)->getPreempted() == 2);
}

TEST_CASE("a capped user's masters leave room for their workers") {
  Cluster cluster({.nodes = 4, .config = "scheduling.max_per_user = { cores = 2 }"});
  cluster.master("one", [] { return std::make_shared<Script>(1); });
  std::vector<AppId> apps(3);
  for (AppId& app : apps) {
    app = cluster.submit(sized(1, managed("one")));
  }
  cluster.runFor(1s);
  CHECK(cluster.why(apps.back()).find("50% of 2 cores") != std::string::npos);
  for (const AppId& app : apps) {
    CHECK(cluster.await(app)->getState() == AppState::SUCCEEDED);
  }
}

}  // namespace heddle::story
