#include "actors/model/node_faults.hpp"
#include "tests/scenario/story.hpp"

namespace heddle::story {

using wire::NodeState;

TEST_CASE("a drain's deadline outlasts the manager, and costs its tasks no retry") {
  Cluster cluster({.nodes = 2});
  const AppId app = cluster.submit(batch(4, "sleep 5m"));
  runUntilRunning(cluster, 4);
  cluster.call(sim::drainRequest("node-1", 60s));
  cluster.runFor(20s);
  restartManager(cluster, 10s);
  cluster.call(sim::drainRequest("node-1", 10min));
  cluster.runFor(25s);
  CHECK(stateOfNode(cluster, 1) == NodeState::DRAINING);
  CHECK(cluster.runningOn("node-1") == 2);
  cluster.runFor(15s);
  CHECK(stateOfNode(cluster, 1) == NodeState::DRAINED);
  CHECK(cluster.await(app)->getState() == AppState::SUCCEEDED);
  CHECK(cluster.starts() == 6);
}

TEST_CASE("a sick node keeps its containers and takes no more") {
  Cluster cluster({.nodes = 1});
  cluster.submit(batch(1, "sleep 5m"));
  runUntilRunning(cluster, 1);
  cluster.machine("node-1").setHealthProblem("its fan has stopped");
  cluster.runFor(1s);
  const AppId waiting = cluster.submit(batch(1, "sleep 1s"));
  cluster.kill("node-1");
  cluster.start("node-1");
  cluster.runFor(1min);
  CHECK(stateOfNode(cluster, 1) == NodeState::UNHEALTHY);
  CHECK(cluster.starts() == 1);
  cluster.machine("node-1").setHealthProblem("");
  CHECK(cluster.await(waiting)->getState() == AppState::SUCCEEDED);
  CHECK(cluster.running() == 1);
}

TEST_CASE("a quarantine ends by itself, and one more failure renews it") {
  Cluster cluster;
  cluster.machine("node-2").failsLaunches = true;
  const AppId app = cluster.submit(batch(400, "sleep 3s"));
  cluster.runFor(50s);
  CHECK(stateOfNode(cluster, 2) == NodeState::QUARANTINED);
  cluster.runFor(20s);
  CHECK(stateOfNode(cluster, 2) == NodeState::QUARANTINED);
  cluster.machine("node-2").failsLaunches = false;
  cluster.runFor(60s);
  CHECK(cluster.runningOn("node-2") == 2);
  CHECK(cluster.await(app)->getState() == AppState::SUCCEEDED);
}

TEST_CASE("at most a fifth of the nodes are in quarantine, and work on the rest fails and ends") {
  for (const auto& [nodes, most] : {std::pair(1, 0), {2, 1}, {10, 2}}) {
    Cluster cluster({.nodes = nodes});
    for (int number = 1; number <= nodes; ++number) {
      cluster.machine("node-" + std::to_string(number)).failsLaunches = true;
    }
    CHECK(cluster.await(cluster.submit(batch(200, "sleep 1s")))->getTasks().getFailed() == 200);
    int quarantined = 0;
    for (int number = 1; number <= nodes; ++number) {
      quarantined += stateOfNode(cluster, number) == NodeState::QUARANTINED ? 1 : 0;
    }
    CHECK(quarantined == most);
  }
}

TEST_CASE("containers that a node cuts short use no retry, even if it says so late") {
  for (const Exit& fault :
       {cutShortByNode("its shepherd died"), Exit{ExitReason::OUTPUT_LOST, 1}}) {
    for (const std::string away : {"", "node-2", "manager"}) {
      Cluster cluster;
      const AppId app = cluster.submit(batch(6, "sleep 20s"));
      runUntilRunning(cluster, 6);
      if (!away.empty()) {
        cluster.kill(away);
      }
      cluster.machine("node-2").forEach([&](sim::Program& program) { program.end(fault); });
      cluster.runFor(1s);
      cluster.start(away);
      cluster.runFor(5s);
      if (away != "manager") {  // A new manager may hear from it first, as the only one that works.
        CHECK(stateOfNode(cluster, 2) == NodeState::QUARANTINED);
        CHECK(cluster.runningOn("node-2") == 0);
      }
      CHECK(cluster.await(app)->getState() == AppState::SUCCEEDED);
      CHECK(cluster.starts() == 8);
    }
  }
}

TEST_CASE("a task or a master that breaks its node every time fails in the end") {
  for (const int nodes : {1, 3, 20}) {
    for (Submission work : {batch(1, "breaker"), managed("breaker")}) {
      Cluster cluster({.nodes = nodes});
      cluster.program("breaker", [](sim::Program& program) {
        program.after(1s, [&program] { program.end(cutShortByNode("its shepherd died")); });
      });
      work.maxAttempts = 1;
      CHECK(cluster.await(cluster.submit(work))->getState() == AppState::FAILED);
      CHECK(cluster.starts() == kExcusedNodeFaults + 1);
    }
  }
}

TEST_CASE("one fault that ends many workers is excused for them all") {
  Cluster cluster({.nodes = 1, .nodeSize = {16'000, 16'384}});
  auto master = std::make_shared<Script>(10);
  cluster.master("many", [master] { return master; });
  cluster.submit(managed("many"));
  runUntilRunning(cluster, 11);
  cluster.machine("node-1").forEach([](sim::Program& program) {
    if (!program.container().getHoldsMaster()) {
      program.end({ExitReason::OUTPUT_LOST, 1});
    }
  });
  cluster.runFor(1s);
  CHECK(std::ranges::count_if(master->failures, &Exit::blameless) == 10);
}

TEST_CASE("no two containers share a GPU, however often the agent restarts") {
  Cluster cluster({.nodes = 1, .nodeSize = {8000, 8192, {{"gpu", 5}}}});
  for (const int64_t gpus : {1, 2}) {
    Submission work = batch(20, gpus == 1 ? "sleep 7s" : "sleep 3s");
    work.size.set(kGpu, gpus);
    cluster.submit(work);
  }
  for (int restart = 0; restart < 20; ++restart) {
    cluster.runFor(2s);
    cluster.kill("node-1");
    cluster.start("node-1");
  }
  cluster.settle();  // The machine checks each launch's devices.
  CHECK(cluster.starts() == 40);
}

}  // namespace heddle::story
