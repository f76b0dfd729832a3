#include "tests/scenario/story.hpp"

namespace heddle::story {

TEST_CASE("a strict task runs on a node that joins later") {
  Cluster cluster({.nodes = 2});
  const auto master = std::make_shared<Script>(1);
  master->tasks[0].strict = true;
  SUBCASE("by its name") {
    master->tasks[0].hosts = {"node-3"};
  }
  SUBCASE("by its rack") {
    master->tasks[0].racks = {"rack-2"};
  }
  const AppId app = cluster.submitUnmanaged(master);
  cluster.runFor(20s);
  cluster.addNode();
  CHECK(cluster.await(app)->getState() == AppState::SUCCEEDED);
  CHECK(master->allocated.at(0).node == "node-3");
}

TEST_CASE("a strict task that none of its places could take fails, and only that one") {
  Cluster cluster({.labels = {{"node-3", "fast"}}});
  const auto master = std::make_shared<Script>();
  master->worker = {"sleep", "2m"};
  master->tasks.assign(4, {.size = {1000, 256}, .hosts = {"node-1"}, .strict = true});
  std::string reason;
  SUBCASE("a mistyped host") {
    master->tasks[3].hosts = {"nod-2"};
    reason = "there is no node named 'nod-2'; did you mean 'node-2'?";
  }
  SUBCASE("a mistyped rack") {
    master->tasks[3].hosts = {};
    master->tasks[3].racks = {"rak-1"};
    reason = "there is no rack named 'rak-1'";
  }
  SUBCASE("a host with another label") {
    master->tasks[3].hosts = {"node-3"};
    reason = "with no label";
  }
  cluster.submitUnmanaged(master);
  cluster.runFor(35s);
  REQUIRE(master->failures.size() == 1);
  CHECK(master->failures[0].diagnostics.find(reason) != std::string::npos);
  cluster.runFor(5min);
  CHECK(master->failures.size() == 1);
  CHECK(master->completed == 3);
}

TEST_CASE("a strict task runs once its queue no longer has a default label that its host lacks") {
  Cluster cluster(
      {.config = "queues.default.default_label = 'fast'", .labels = {{"node-3", "fast"}}});
  const auto master = std::make_shared<Script>();
  master->tasks = {{.size = {1000, 256}, .hosts = {"node-1"}, .strict = true}};
  const AppId app = cluster.submitUnmanaged(master);
  cluster.runFor(5s);
  cluster.reload("queues.default.weight = 1");
  CHECK(cluster.await(app)->getState() == AppState::SUCCEEDED);
  CHECK(master->allocated.at(0).node == "node-1");
}

}  // namespace heddle::story
