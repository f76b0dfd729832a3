// What a deep backlog costs, counted in steps, and what goes on while the manager is busy.
#include <array>
#include <string>

#include "actors/scheduler/explain/explain.hpp"
#include "tests/unit/busy_cluster.hpp"

namespace heddle::unit {
namespace {

using scheduler::Millis;

constexpr const char* kTwoQueues = "queues.a.guarantee = '70%'\nqueues.b.guarantee = '30%'\n";

struct Mix {
  std::string toml;
  bool gangs = true;
  bool timeLimits = false;
  bool lends = false;
};

// Jobs of six sizes and three users, in two queues. The first few hundred are the same at any
// depth.
void submitBacklog(BusyCluster& cluster, const Mix& mix, int jobs) {
  constexpr std::array kSizes{1, 3, 5, 11, 17, 32};
  for (int job = 0; job < jobs; ++job) {
    const Millis lasts = Millis{1000} * (2 + (job * 7 % 11));
    const auto ask = testing::askOf({1000, 64}, kSizes.at(job * 5 % 6)).with([&](auto out) {
      out.setGang(mix.gangs);
      out.setTimeLimitMs(mix.timeLimits ? (lasts * (1 + (job % 5))) + job : 0);
      out.setLabel(mix.lends && job % 7 == 0 ? "fast" : "");
    });
    cluster.submit({fmt::format("u{}", job / 6 % 3), job % 5 < 3 ? "a" : "b", {ask}, lasts});
  }
}

// For each container that is placed or preempted in a minute.
double stepsAtDepth(const Mix& mix, int jobs) {
  BusyCluster cluster(mix.toml);
  cluster.addNodes(16, {2000, 4096});
  if (mix.lends) {
    cluster.engine.offer(*testing::nodeOffer("big", "r", {8000, 4096}, "fast"));
  }
  submitBacklog(cluster, mix, jobs);
  cluster.pass(1000);
  const auto granted = [&] {
    uint64_t sum = 0;
    cluster.engine.forEachApp([&](const scheduler::App& app) { sum += app.containersGranted; });
    return sum;
  };
  const uint64_t stepsBefore = cluster.engine.steps();
  const uint64_t grantedBefore = granted();
  cluster.pass(60'000);
  CHECK(audit(cluster.engine) == "");
  REQUIRE(granted() > grantedBefore + 30);
  return static_cast<double>(cluster.engine.steps() - stepsBefore) /
         static_cast<double>(granted() - grantedBefore);
}

// It allows a few placements at a time, as the manager does when it is behind with its launches.
struct SlowManager : testing::Decisions {
  [[nodiscard]] bool acceptsPlacements() const override { return placed.size() < allowed; }
  [[nodiscard]] bool isOnlyBusy() const override { return true; }

  size_t allowed = SIZE_MAX;
};

// Four nodes of four cores, each half taken by queue a, and one that only a flood of small tasks
// fits. The flood always has room, and takes every placement that is allowed.
struct Flood {
  explicit Flood(const std::string& toml)
      : engine(testing::configOf(toml)->getPolicy(), 1, manager) {
    for (const char* name : {"n1", "n2", "n3", "n4"}) {
      engine.offer(*testing::nodeOffer(name, "r", {4000, 4096}));
    }
    submit(1, "a", testing::askOf({3000, 64}, 4));
    engine.offer(*testing::nodeOffer("small", "r", {900, 4096}));
    engine.schedule();
    manager.allowed = manager.placed.size();
    flood = &submit(2, "a", testing::askOf({100, 64}, 1'000'000));
  }

  scheduler::App& submit(uint32_t number, const char* queue, const Owned<wire::Ask>& ask,
                         int32_t priority = 0) {
    scheduler::App& app = engine.admit(*testing::attemptOf(number, "ann", queue, priority));
    engine.ask(app, *ask);
    engine.schedule();
    return app;
  }

  // Returns when the application had a container, or else the end of that time.
  Millis passUntilRuns(const scheduler::App& app, Millis time) {
    for (const Millis end = engine.now() + time; app.allocations.empty() && engine.now() < end;) {
      engine.setTime(engine.now() + 100);
      while (!flood->allocations.empty()) {
        engine.free(ContainerId(flood->allocations.back()->id));
      }
      for (const ContainerId& id : std::exchange(manager.preempted, {})) {
        engine.free(id);
      }
      manager.allowed += 2;
      engine.schedule();
      REQUIRE(manager.placed.size() == manager.allowed);
      engine.tick();
    }
    return engine.now();
  }

  SlowManager manager;
  scheduler::Engine engine;
  scheduler::App* flood = nullptr;
};

}  // namespace

TEST_CASE("a backlog that is ten times as deep does not cost in proportion for each container") {
  const std::string two = kTwoQueues;
  const std::array mixes{
      Mix{two},
      Mix{two + "preemption.enabled = false", true, true},
      Mix{two + "queues.a.max = '80%'\nqueues.b.order = 'drf'", true, true},
      Mix{two + "queues.a.preempt_users = true\nqueues.b.preempt_users = true"},
      Mix{two + "scheduling.max_per_user = { cores = 20 }", true, true},
      Mix{two + "scheduling.max_per_user = { cores = 10 }", false},
      Mix{two + "queues.a.max_running_apps = 40\nqueues.b.order = 'fifo'", false, true},
      Mix{two + "scheduling.lent_labels = ['fast']\nqueues.b.order = 'drf'", false, false, true},
  };
  for (const Mix& mix : mixes) {
    CAPTURE(mix.toml);
    // Trees deepen and other jobs run, which has cost up to three times as much.
    CHECK(stepsAtDepth(mix, 3000) < 4 * stepsAtDepth(mix, 300));
  }
}

TEST_CASE("ticks read nothing while nothing changes, and act when time alone lets them") {
  BusyCluster cluster(std::string(kTwoQueues) + "queues.b.reclaim_after = '30s'");
  cluster.addNodes(5, {2000, 4096});
  const auto gangOf = [](uint32_t count) {
    return testing::askOf({1000, 64}, count).with([](auto out) { out.setGang(true); });
  };
  cluster.submit({"ann", "a", {testing::askOf({1000, 64}, 9)}});
  for (int job = 0; job < 100; ++job) {
    cluster.submit({"ann", "a", {gangOf(2 + (job % 9))}});
  }
  const scheduler::App& starved = cluster.submit({"bob", "b", {gangOf(3)}});
  cluster.pass(2000);
  const uint64_t steps = cluster.engine.steps();
  cluster.pass(28'000);
  CHECK(cluster.engine.steps() == steps);
  CHECK(starved.allocations.empty());
  cluster.pass(250);
  CHECK(starved.allocations.size() == 3);
}

TEST_CASE("a starved queue gets its share back in its usual time during a flood of short tasks") {
  Flood cluster("preemption.grace = '1s'\nqueues.a = {}\nqueues.b = {}");
  const scheduler::App& starved = cluster.submit(3, "b", testing::askOf({4000, 64}, 1));
  const scheduler::App& patient = cluster.submit(4, "b", testing::askOf({100, 64}, 1'000));
  cluster.engine.tick(scheduler::Engine::Round::kNow);
  CHECK(cluster.manager.warned.size() == 1);
  CHECK(explain(cluster.engine, *cluster.engine.find(starved.id)).cause == "preempting");
  // Nothing is evicted for work that has room, and lacks only the manager's time.
  CHECK(patient.asks.begin()->second->holds.empty());
  cluster.engine.clearAsks(*cluster.engine.find(patient.id));
  CHECK(cluster.passUntilRuns(starved, 5000) == 1100);
  CHECK(cluster.manager.warned.size() == 1);
}

TEST_CASE("backfill goes on during a flood of short tasks") {
  Flood cluster("queues.a = {}");
  const auto whole = testing::askOf({4000, 64}, 4).with([](auto out) { out.setGang(true); });
  const scheduler::App& gang = cluster.submit(3, "a", whole, 1);
  cluster.passUntilRuns(gang, 100);
  REQUIRE(cluster.engine.partitions().front().reservations.size() == 1);
  const auto brief = testing::askOf({1000, 64}, 1).with([](auto out) { out.setTimeLimitMs(5000); });
  CHECK(cluster.passUntilRuns(cluster.submit(4, "a", brief), 5000) <= 300);
}

}  // namespace heddle::unit
