#include "tests/scenario/story.hpp"

namespace heddle::story {

TEST_CASE("a reload that lowers the time to launch a grant takes effect at once") {
  Cluster cluster({.nodes = 1, .nodeSize = {1000, 1024}});
  cluster.runFor(2min);
  cluster.reload("timeouts.grant = \"5s\"");
  const auto idler = std::make_shared<Script>(1);
  idler->launches = false;
  cluster.submitUnmanaged(idler);
  cluster.runFor(8s);
  CHECK(idler->allocated.size() == 2);
}

TEST_CASE("a reload that shortens quarantines, or turns them off, ends one that is under way") {
  Cluster cluster({.config = "quarantine.time = \"1h\""});
  cluster.machine("node-1").failsLaunches = true;
  cluster.await(cluster.submit(batch(20, "sleep 1s")));
  REQUIRE(stateOfNode(cluster, 1) == wire::NodeState::QUARANTINED);
  SUBCASE("shorter") {
    cluster.reload("quarantine.time = \"2s\"");
  }
  SUBCASE("off") {
    cluster.reload("quarantine = { time = \"1h\", max_share = \"0%\" }");
  }
  cluster.runFor(4s);
  CHECK(stateOfNode(cluster, 1) == wire::NodeState::RUNNING);
}

}  // namespace heddle::story
