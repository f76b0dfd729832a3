#include "actors/model/node_faults.hpp"
#include "tests/scenario/story.hpp"

namespace heddle::story {
namespace {

Submission shippingAFile(Submission work) {
  work.files.push_back({.source = "https://files.example/data"});
  return work;
}

// How the last run of its one task ended.
Exit lastExit(Cluster& cluster, const AppId& app) {
  cluster.await(app);
  return Exit::from(cluster.results(app).at(0)->getRun().getExit());
}

Exit exitOfProgram(Cluster& cluster, sim::Program::Code code) {
  cluster.program("program", std::move(code));
  return lastExit(cluster, cluster.submit(batch(1, "program")));
}

}  // namespace

TEST_CASE("slow staging delays the command, and counts towards its time limit") {
  Cluster cluster({.nodes = 1});
  int runs = 0;
  cluster.program("count", [&](sim::Program& program) {
    ++runs;
    program.exit(0);
  });
  cluster.machine("node-1").stagingTime = 10s;
  const AppId patient = cluster.submit(shippingAFile(batch(1, "count")));
  const AppId hurried = cluster.submit(limited(5s, shippingAFile(batch(1, "count"))));
  CHECK(lastExit(cluster, hurried).reason == ExitReason::TIMED_OUT);
  CHECK(runs == 0);
  CHECK(lastExit(cluster, patient).succeeded());
  CHECK(runs == 1);
}

TEST_CASE("failed staging fails its task, unless the node was at fault") {
  for (const int status : {1, kNodeFaultStatus}) {
    Cluster cluster;
    cluster.machine("node-2").stagingStatus = status;
    const AppId app = cluster.submit(shippingAFile(batch(6, "sleep 1s")));
    CHECK(cluster.await(app)->getTasks().getFailed() == (status == 1 ? 2 : 0));
  }
}

TEST_CASE("a program that does not exist fails to start") {
  Cluster cluster({.nodes = 1});
  CHECK(lastExit(cluster, cluster.submit(batch(1, "absent"))).status == kNotFoundStatus);
}

TEST_CASE("a process that outlives SIGKILL is reported, and keeps its room until it goes") {
  Cluster cluster({.nodes = 1, .nodeSize = {1000, 1024}});
  std::string stuck;
  cluster.overhear([&](Received message) {
    if (message.isContainerChanged()) {
      stuck = str(message.getContainerChanged().getStuck());
    }
  });
  cluster.program("stuck", [](sim::Program& program) {
    program.onTerminate = [] {};
    program.driver().outliveKill(30s);
  });
  const AppId first = cluster.submit(limited(1s, batch(1, "stuck")));
  const AppId second = cluster.submit(batch(1, "sleep 1s"));
  cluster.runFor(30s);
  CHECK(stuck.ends_with("cannot be killed"));
  CHECK(cluster.starts() == 1);
  CHECK(lastExit(cluster, first).reason == ExitReason::TIMED_OUT);
  CHECK(lastExit(cluster, second).succeeded());
}

TEST_CASE("what a task leaves behind is stopped, but a filter of its output is waited for") {
  Cluster cluster({.nodes = 1});
  const auto leaving = [&](const sim::Driver::Child& child) {
    return exitOfProgram(cluster, [child](sim::Program& program) {
      program.driver().spawn(child);
      program.exit(0);
    });
  };
  const Exit daemon = leaving({.ignoresTerminate = true});
  CHECK(daemon.succeeded());
  CHECK(daemon.diagnostics.starts_with("it left"));
  CHECK(leaving({.lasts = 20s, .filtersOutput = true}).text() == "exited with status 0");
  CHECK(leaving({.filtersOutput = true}).reason == ExitReason::OUTPUT_CUT);
}

TEST_CASE("a task is killed for its memory, with or without cgroups") {
  Cluster cluster({.nodes = 1});
  const Exit shortage =
      exitOfProgram(cluster, [](sim::Program& program) { program.driver().killForNodesMemory(); });
  CHECK(shortage.diagnostics.starts_with("its node ran out of memory"));
  for (const bool lacksCgroups : {false, true}) {
    cluster.machine("node-1").lacksCgroups = lacksCgroups;
    const Exit exit = exitOfProgram(
        cluster, [](sim::Program& program) { program.driver().useMemory(9000 * limits::kMib); });
    CHECK(exit.reason == ExitReason::OUT_OF_MEMORY);
    CHECK(exit.diagnostics.ends_with("raise --memory"));
  }
}

TEST_CASE("a task runs again for free if it loses its output or its shepherd") {
  for (const auto fault : {&sim::Driver::loseOutput, &sim::Driver::killShepherd}) {
    Cluster cluster({.nodes = 1});
    const AppId app = cluster.submit(batch(1, "sleep 5s"));
    runUntilRunning(cluster, 1);
    cluster.machine("node-1").forEach([&](sim::Program& program) { (program.driver().*fault)(); });
    CHECK(lastExit(cluster, app).succeeded());
    CHECK(cluster.starts() == 2);
  }
}

TEST_CASE("a task that fails on a bad disk closes its node, and runs again for free") {
  Cluster cluster({.nodes = 1});
  cluster.program("writer", [&](sim::Program& program) {
    program.exit(cluster.machine("node-1").diskProblem.empty() ? 0 : 1);
  });
  cluster.machine("node-1").diskProblem = "its disk is full";
  const AppId app = cluster.submit(batch(1, "writer"));
  cluster.runFor(5s);
  CHECK(stateOfNode(cluster, 1) == wire::NodeState::UNHEALTHY);
  cluster.mend();
  CHECK(lastExit(cluster, app).succeeded());
}

TEST_CASE("a task whose log is full waits for its reader, but not for ever") {
  for (const bool fetches : {true, false}) {
    Cluster cluster({.nodes = 1});
    cluster.program("chatty", [](sim::Program& program) {
      program.driver().print(200 * limits::kMib, [&program] { program.exit(0); });
    });
    Submission work = batch(1, "chatty");
    work.command.awaitsReader = true;
    const AppId app = cluster.submit(work);
    cluster.runFor(10s);
    cluster.machine("node-1").forEach([&](sim::Program& program) {
      CHECK(program.driver().outputPaused());
      if (fetches) {
        program.driver().fetchOutput();
      }
    });
    cluster.runFor(1s);
    CHECK(cluster.running() == (fetches ? 0 : 1));
    CHECK(lastExit(cluster, app).succeeded());
    CHECK(cluster.results(app)[0]->getRun().getStdoutBytes() == 200 * limits::kMib);
  }
}

TEST_CASE("a task that waits for stdin which nobody sends fails") {
  Cluster cluster({.nodes = 1});
  cluster.program("cat", [](sim::Program& program) { program.driver().awaitInput(); });
  Submission work = batch(1, "cat");
  work.command.stdinSource = wire::StdinSource::STREAM;
  CHECK(lastExit(cluster, cluster.submit(work)).reason == ExitReason::INPUT_LOST);
}

}  // namespace heddle::story
