#include "tests/scenario/story.hpp"

namespace heddle::story {
namespace {

void submitStreamOfSmallTasks(Cluster& cluster) {
  cluster.program("uneven", [&](sim::Program& program) {
    program.after(sim::Duration(cluster.timeline().between(500, 3000)),
                  [&program] { program.exit(0); });
  });
  cluster.submit(batch(100'000, "uneven"));
}

}  // namespace

TEST_CASE("labelled nodes take only work that names their label") {
  Cluster cluster({.labels = {{"node-3", "big"}}});
  cluster.submit(batch(9, "sleep 1m"));
  cluster.runFor(1s);
  CHECK(cluster.runningOn("node-3") == 0);
  Submission labelled = batch(9, "sleep 1m");
  labelled.constraints.label = "big";
  cluster.submit(labelled);
  runUntilRunning(cluster, 6);
}

TEST_CASE("a named resource is scheduled like any other") {
  Cluster cluster({.nodeSize = {4000, 4096, {{"gpu", 1}}}});
  Submission work = batch(9, "sleep 1m");
  work.size.named["gpu"] = 1;
  const AppId app = cluster.submit(work);
  cluster.submit(batch(99, "sleep 1m"));
  cluster.runFor(2s);
  CHECK(cluster.status(app)->getContainers() == 3);
  CHECK(cluster.running() >= 11);  // The wait for a GPU holds back only the core that goes with it.
}

TEST_CASE("tasks are packed, kept together, kept apart or kept off a rack as asked") {
  const auto spreadOf = [](const std::string& config, Submission::Constraints constraints) {
    Cluster cluster({.nodes = 4, .nodeSize = {4000, 4096}, .config = config});
    Submission work = batch(6, "sleep 1m");
    work.constraints = std::move(constraints);
    cluster.submit(work);
    cluster.runFor(3s);
    return fmt::format("{} {} {} {}", cluster.runningOn("node-1"), cluster.runningOn("node-2"),
                       cluster.runningOn("node-3"), cluster.runningOn("node-4"));
  };
  CHECK(std::ranges::count(spreadOf("", {}), '0') == 0);
  CHECK(std::ranges::count(spreadOf("queues.root.placement = \"pack\"", {}), '0') == 2);
  CHECK(spreadOf("", {.avoid = {"rack-1"}}).starts_with("0 0 "));
  CHECK(spreadOf("", {.hosts = {"node-2"}, .strict = true}) == "0 4 0 0");
  CHECK(spreadOf("", {.hosts = {"node-3"}}) == "0 0 4 2");
  CHECK(spreadOf("", {.group = {"g", true}}) == "1 1 1 1");
  const std::string inOneRack = spreadOf("", {.gang = true, .group = {"g", false, true}});
  CHECK((inOneRack == "3 3 0 0" || inOneRack == "0 0 3 3"));
}

TEST_CASE("a large task is not starved by a stream of small ones") {
  Cluster cluster(
      {.nodes = 1, .nodeSize = {4000, 4096}, .config = "queues.default.order = \"drf\""});
  submitStreamOfSmallTasks(cluster);
  runUntilRunning(cluster, 4);
  const AppReport large = cluster.await(cluster.submit(sized(4, batch(1, "sleep 1s"))));
  CHECK(large->getFinishedAt() - large->getSubmittedAt() < 5000);
}

TEST_CASE("backfill takes only work that will be gone before the reservation is ready") {
  Cluster cluster({.nodes = 1});
  cluster.submit(limited(60s, batch(1, "sleep 59s")));
  const AppId large = cluster.submit(sized(2, batch(1, "sleep 1s")));
  const AppId tooLong = cluster.submit(limited(90s, batch(1, "sleep 80s")));
  const AppId unlimited = cluster.submit(batch(1, "sleep 1s"));
  const AppId brief = cluster.submit(limited(10s, batch(2, "sleep 9s")));
  CHECK(cluster.await(brief)->getState() == AppState::SUCCEEDED);
  CHECK(cluster.why(large).ends_with("the scheduler keeps space for it on node-1"));
  CHECK(cluster.status(tooLong)->getState() == AppState::PENDING);
  CHECK(cluster.status(unlimited)->getState() == AppState::PENDING);
  CHECK(cluster.await(large)->getFinishedAt() - cluster.status(large)->getSubmittedAt() < 61'000);
}

TEST_CASE("a gang backfills too, whole or not at all") {
  Cluster cluster({.nodes = 3});
  cluster.submit(limited(60s, gang(4, "sleep 59s")));
  const AppId large = cluster.submit(limited(60s, gang(6, "sleep 1s")));
  const AppId tooLong = cluster.submit(limited(90s, gang(2, "sleep 80s")));
  const AppId tooWide = cluster.submit(limited(10s, gang(3, "sleep 9s")));
  const AppReport brief = cluster.await(cluster.submit(limited(10s, gang(2, "sleep 9s"))));
  CHECK(brief->getFinishedAt() - brief->getSubmittedAt() < 10'000);
  CHECK(cluster.status(tooLong)->getState() == AppState::PENDING);
  CHECK(cluster.status(tooWide)->getState() == AppState::PENDING);
  CHECK(cluster.await(large)->getFinishedAt() - cluster.status(large)->getSubmittedAt() < 61'000);
}

TEST_CASE("a task waits for its preferred host, though its queue is below its guarantee") {
  Cluster cluster({.nodes = 2, .config = kTwoQueues});
  Submission work = sized(2, batch(1, "sleep 1h"));
  work.constraints = {.hosts = {"node-1"}};
  cluster.submit(in("adhoc", work));
  runUntilRunning(cluster, 1);
  cluster.submit(in("prod", work));
  cluster.runFor(800ms);
  CHECK(cluster.runningOn("node-2") == 0);
  cluster.runFor(3s);
  CHECK(cluster.runningOn("node-2") == 1);
}

TEST_CASE("work that waits for one host does not keep its queue from reserving another") {
  Cluster cluster(
      {.nodes = 2, .nodeSize = {4000, 4096}, .config = "queues.default.order = \"drf\""});
  for (const int cores : {3, 4}) {
    Submission tied = sized(cores, batch(1, "sleep 1h"));
    tied.constraints = {.hosts = {"node-1"}, .strict = true};
    cluster.submit(tied);
  }
  submitStreamOfSmallTasks(cluster);
  runUntilRunning(cluster, 5);
  const AppId large = cluster.submit(sized(4, batch(1, "sleep 1s")));
  cluster.runFor(10s);
  CHECK(cluster.status(large)->getState() == AppState::SUCCEEDED);
}

TEST_CASE("a reservation goes when its application does") {
  Cluster cluster({.nodes = 1});
  cluster.submit(batch(1, "sleep 1h"));
  const AppId large = cluster.submit(sized(2, batch(1, "sleep 1s")));
  const AppId small = cluster.submit(batch(1, "sleep 1s"));
  cluster.runFor(5s);
  CHECK(cluster.why(small).find("and that is kept for application 2") != std::string::npos);
  cluster.killApp(large);
  CHECK(cluster.await(small)->getState() == AppState::SUCCEEDED);
}

TEST_CASE("two gangs never deadlock, and each member learns its rank and its peers") {
  // If the lesser queue's gang went first, it would be preempted, and its members would run twice.
  Cluster cluster({.config = "preemption.enabled = false\n" + kTwoQueues});
  std::multiset<std::string> told;
  cluster.program("member", [&](sim::Program& program) {
    told.insert(program.variable("HEDDLE_GANG_RANK") + "/" + program.variable("HEDDLE_GANG_SIZE"));
    CHECK(std::ranges::count(program.variable("HEDDLE_GANG_HOSTS"), ',') == 3);
    program.after(10s, [&program] { program.exit(0); });
  });
  cluster.submit(in("prod", batch(3, "sleep 5s")));
  cluster.submit(in("prod", gang(4, "member")));
  cluster.submit(in("adhoc", gang(4, "member")));
  cluster.runFor(4s);
  CHECK(told.empty());
  cluster.settle();
  CHECK(told == std::multiset<std::string>{"0/4", "0/4", "1/4", "1/4", "2/4", "2/4", "3/4", "3/4"});
}

TEST_CASE("a gang that loses a member starts again whole, and one that fails stops whole") {
  Cluster cluster;
  const AppId app = cluster.submit(gang(6, "sleep 10s"));
  runUntilRunning(cluster, 6);
  cluster.kill("node-2.keeper");
  CHECK(cluster.await(app)->getState() == AppState::SUCCEEDED);
  CHECK(cluster.starts() == 12);
  cluster.program("one-fails", [](sim::Program& program) {
    program.after(program.variable("HEDDLE_GANG_RANK") == "2" ? 1s : 1h,
                  [&program] { program.exit(9); });
  });
  CHECK(view(cluster.await(cluster.submit(gang(3, "one-fails")))->getOutcome().getDiagnostics()) ==
        "1 of 3 tasks failed, which stopped 2 more; task 3 exited with status 9");
}

TEST_CASE("a master's gang is allocated whole") {
  Cluster cluster;
  cluster.submit(batch(3, "sleep 5s"));
  const auto master = std::make_shared<Script>(4);
  master->asGang = true;
  const AppId app = cluster.submitUnmanaged(master);
  cluster.runFor(4s);
  CHECK(master->allocated.empty());
  CHECK(cluster.await(app)->getState() == AppState::SUCCEEDED);
  CHECK(master->allocated.back().task.id == 3);
}

}  // namespace heddle::story
