#include <map>
#include <string>
#include <vector>

#include "actors/model/limits.hpp"
#include "runtime/client/connection/steering.hpp"
#include "runtime/sim/driver.hpp"
#include "tests/scenario/story.hpp"

namespace heddle::story {
namespace {

// Defines the program "eat", whose tasks need so many MiB each, and notes what each run had.
struct Eaters {
  std::map<size_t, std::string> had;

  Eaters(Cluster& cluster, const std::vector<uint64_t>& needsMib) {
    cluster.program("eat", [this, needsMib](sim::Program& program) {
      const size_t index = std::stoul(program.variable("HEDDLE_TASK_INDEX")) - 1;
      had[index] += program.variable("HEDDLE_MEMORY_MIB") + " ";
      program.after(5s, [&program, mib = needsMib.at(index)] {
        program.driver().useMemory(mib * limits::kMib);
      });
      program.after(10s, [&program] { program.exit(0); });
    });
  }
};

Submission ranging(int64_t startMib, int64_t maxMib, Submission work) {
  work.size.memoryMib = startMib;
  work.batch.maxMemoryMib = maxMib;
  return work;
}

void updateSize(Cluster& cluster, const AppId& app, const BatchUpdate& changes) {
  cluster.call(Message::build(updateRequest(app, changes)));
}

std::string secondsAllowed(Cluster& cluster, const AppId& app) {
  cluster.runFor(2s);
  const Message answer = cluster.call(
      Message::build([&](Draft out) { app.write(out.initListContainers().initApp()); }));
  std::string text;
  for (const auto report : answer->getContainers()) {
    text += fmt::format("{} ", report.getContainer().getTimeLimitMs() / 1000);
  }
  return text;
}

TEST_CASE(
    "memory ranges: each task doubles its own, through restarts, and only the top costs a retry") {
  Cluster cluster({.nodes = 1, .nodeSize = {8000, 8192}});
  Eaters eaters(cluster, {100, 600, 1400, 2000});
  Submission work = ranging(256, 1500, batch(4, "eat"));
  work.batch.retries = 1;
  work.batch.maxRunning = 2;
  const AppId app = cluster.submit(work);
  for (int round = 0; round < 8; ++round) {
    cluster.runFor(4s);
    CHECK(cluster.running() <= 2);
    restartManager(cluster, 1s);
  }
  const AppReport report = cluster.await(app);
  CHECK(eaters.had[0] == "256 ");
  CHECK(eaters.had[1] == "256 512 1024 ");
  CHECK(eaters.had[2] == "256 512 1024 1500 ");
  CHECK(eaters.had[3] == "256 512 1024 1500 1500 ");
  for (const TaskReport& task : cluster.results(app)) {
    CHECK(task->getFailures() == (task->getIndex() == 4 ? 2 : 0));
  }
  CHECK(report->getSizing().getRuns() == 13);
  CHECK(report->getSizing().getMemoryKills() == 10);
  CHECK(report->getSizing().getKilledAtMib() == 1500);
}

TEST_CASE("memory ranges: a gang grows as a whole") {
  Cluster cluster({.nodes = 1, .nodeSize = {8000, 8192}});
  Eaters eaters(cluster, {100, 600, 100});
  CHECK_THROWS_WITH_AS(cluster.submit(ranging(256, 4096, gang(3, "eat"))),
                       doctest::Contains("can never start"), Error);
  const AppId app = cluster.submit(ranging(256, 2048, gang(3, "eat")));
  cluster.runFor(7s);
  cluster.failOver();
  CHECK(cluster.await(app)->getState() == AppState::SUCCEEDED);
  CHECK(eaters.had[0] == "256 512 1024 ");
  CHECK(eaters.had[2] == "256 512 1024 ");
}

TEST_CASE("memory ranges: a node that runs out of memory earns a task no more") {
  Cluster cluster;
  cluster.program("victim", [](sim::Program& program) {
    program.after(1s, [&program] { program.driver().killForNodesMemory(); });
  });
  const AppReport report = cluster.await(cluster.submit(ranging(256, 1024, batch(1, "victim"))));
  CHECK(str(report->getOutcome().getDiagnostics()).starts_with("the task was killed: its node"));
  CHECK(cluster.starts() == 1);
  CHECK(report->getSizing().getMemoryKills() == 0);
}

TEST_CASE("memory ranges: a task that waits for more is explained, and follows updates") {
  Cluster cluster({.nodes = 1,
                   .nodeSize = {8000, 4096},
                   .config = "[queues.default]\n[queues.small]\nlargest = { memory = \"1G\" }"});
  Eaters eaters(cluster, {1200});
  cluster.submit(ranging(2560, 0, batch(1, "sleep 1h")));
  CHECK_THROWS_WITH_AS(cluster.submit(ranging(1024, 8192, batch(1, "eat"))),
                       doctest::Contains("top of the range"), Error);
  const AppId app = cluster.submit(ranging(1024, 4096, batch(1, "eat")));
  CHECK_THROWS_WITH_AS(cluster.move(app, "small"), doctest::Contains("largest"), Error);
  cluster.runFor(20s);
  CHECK_MESSAGE(
      cluster.why(app).find("task 1 was killed for memory, and needs 2 GiB") != std::string::npos,
      cluster.why(app));
  CHECK_THROWS_WITH_AS(updateSize(cluster, app, {.maxMemoryMib = 8192}),
                       doctest::Contains("top of the range"), Error);
  CHECK_THROWS_WITH_AS(updateSize(cluster, app, {.maxMemoryMib = 512}),
                       doctest::Contains("above the top"), Error);
  updateSize(cluster, app, {.memoryMib = 1100});
  runUntilRunning(cluster, 2);
  cluster.runFor(1s);
  updateSize(cluster, app, {.memoryMib = 1300});
  CHECK(cluster.await(app)->getState() == AppState::SUCCEEDED);
  CHECK(eaters.had[0] == "1024 1100 1300 ");
}

TEST_CASE("a queue's default time limit is for work that names none") {
  const std::string queues =
      "[queues.default]\n[queues.timed]\ndefault_time_limit = \"10m\"\n[queues.timed.free]\n"
      "[queues.timed.short]\nmax_time_limit = \"5m\"\n";
  Cluster cluster({.nodes = 1, .nodeSize = {32'000, 65'536}, .config = queues});
  const auto submit = [&](const std::string& queue, sim::Duration limit, bool skipsDefault) {
    Submission work = limited(limit, in(queue, batch(1, "sleep 1h")));
    work.skipsDefaultTimeLimit = skipsDefault;
    return cluster.submit(work);
  };
  const AppId usual = submit("timed.free", 0s, false);
  CHECK(secondsAllowed(cluster, usual) == "600 ");
  CHECK(secondsAllowed(cluster, submit("timed.free", 1h, false)) == "3600 ");
  CHECK(secondsAllowed(cluster, submit("timed.free", 0s, true)) == "0 ");
  CHECK(secondsAllowed(cluster, submit("timed.short", 0s, false)) == "300 ");
  CHECK(secondsAllowed(cluster, submit("timed.short", 0s, true)) == "300 ");

  const AppId moved = submit("default", 0s, false);
  cluster.move(moved, "timed.free");
  updateSize(cluster, moved, {.memoryMib = 512});
  CHECK(secondsAllowed(cluster, moved) == "0 ");
  updateSize(cluster, usual, {.timeLimit = 0s});
  CHECK(secondsAllowed(cluster, usual) == "0 ");

  cluster.master("script", [] {
    auto script = std::make_shared<Script>(1);
    script->worker = {"sleep", "1h"};
    return script;
  });
  Submission mastered = in("timed.free", managed("script"));
  CHECK(secondsAllowed(cluster, cluster.submit(mastered)) == "600 600 ");
  CHECK(secondsAllowed(cluster, cluster.submit(limited(1min, mastered))) == "60 600 ");
  CHECK(secondsAllowed(cluster, cluster.submit(limited(1h, mastered))) == "3600 3600 ");
  mastered.skipsDefaultTimeLimit = true;
  CHECK(secondsAllowed(cluster, cluster.submit(mastered)) == "0 0 ");
}

}  // namespace
}  // namespace heddle::story
