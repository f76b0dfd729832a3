// What dry runs, `why` and reports say, against what the scheduler then does.
#include <regex>

#include "actors/scheduler/explain/dry_run.hpp"
#include "actors/scheduler/explain/reports.hpp"
#include "tests/unit/busy_cluster.hpp"

namespace heddle::unit {
namespace {

using scheduler::App;
using scheduler::Explanation;

BusyCluster::Work drawWork(int64_t nodes) {
  const std::array<std::string, 3> leaves{"a.a", "a.b", "b"};
  Resources size{pick(1, 4) * 1000, pick(1, 4) * 1000};
  size.set("gpu", pick(0, 5) / 5);
  const int64_t timeLimit = pick(0, 2) == 0 ? 0 : pick(1, 6) * 20'000;
  const int64_t place = pick(0, 9);
  const auto ask = testing::askOf(size, pick(1, 6)).with([&](wire::Ask::Builder out) {
    out.setGang(out.getCount() < 5 && pick(0, 3) == 0);
    out.setTimeLimitMs(timeLimit);
    if (pick(0, 4) == 0) {
      out.initGroup().setApart(pick(0, 1) == 0);
      out.getGroup().setByRack(pick(0, 1) == 0);
    }
  });
  BusyCluster::Work work{fmt::format("u{}", pick(0, 2)), leaves.at(pick(0, 2)), {}};
  work.priority = static_cast<int32_t>(pick(0, 4) / 4);
  const std::string node = fmt::format("n{}", pick(1, nodes));
  if (place < 2) {
    work.asks.push_back(testing::onHost(ask, node));
  } else if (place == 2) {
    work.avoid.push_back(node);
  }
  work.asks.push_back(ask.with([&](auto out) { out.setRelax(place != 0); }));
  return work;
}

Explanation dryRunOf(const BusyCluster& cluster, const BusyCluster::Work& work) {
  return tryAsks(cluster.engine, *Owned<wire::DryRun>::build([&](wire::DryRun::Builder out) {
                   out.setAttempt(*cluster.attemptFor(work));
                   copyInto(out.initAsks(work.asks.size()), work.asks);
                   copyInto(out.initAvoid(work.avoid.size()), work.avoid);
                 }));
}

// Ticks, with rounds of preemption, in which no container ends and no wait runs out.
void tickInPlace(scheduler::Engine& engine) {
  for (int round = 0; round < 8; ++round) {
    engine.tick(scheduler::Engine::Round::kNow);
  }
}

std::string placesOf(const App& app) {
  std::map<std::string, int> counts;
  for (const auto* allocation : app.allocations) {
    ++counts[allocation->node->name];
  }
  std::string text;
  for (const auto& [node, count] : counts) {
    text += fmt::format("{}{} on {}", text.empty() ? ": " : ", ", count, node);
  }
  return text;
}

// A node joins, changes or leaves, or an application comes, moves or goes, or a container ends.
void disturb(scheduler::Engine& engine, const testing::Decisions& decisions) {
  const BusyCluster::Work work = drawWork(4);
  const auto number = static_cast<uint32_t>(pick(1, 8));
  const std::string label = pick(0, 5) == 0 ? "fast" : "";
  App* app = engine.find({0, number});
  if (const int64_t action = pick(0, 9); action < 3) {
    const std::array states{wire::NodeState::SUSPECT, wire::NodeState::LOST};
    engine.offer(*testing::nodeOffer(
        fmt::format("n{}", pick(1, 4)), fmt::format("r{}", pick(0, 1)), {6000, 6000, {{"gpu", 1}}},
        label, pick(0, 4) > 0 ? wire::NodeState::RUNNING : states.at(pick(0, 1))));
  } else if (app == nullptr && action < 8) {
    const auto attempt = testing::attemptOf(number, work.user, work.queue, work.priority);
    app = &engine.admit(*attempt.with([&](auto out) {
      out.setMaster(*work.asks.back());
      out.setAttempt(static_cast<uint32_t>(engine.now() + 1));
    }));
    for (const auto& ask : work.asks) {
      engine.ask(*app, *ask.with([&](auto out) { out.setLabel(label); }));
    }
  } else if (app != nullptr && action == 3) {
    engine.move(*app, work.queue);
  } else if (app != nullptr && action == 4) {
    engine.remove(*app);
  } else if (!decisions.placed.empty()) {
    engine.free(decisions.placed.at(pick(0, std::ssize(decisions.placed) - 1)));
  }
}

// Checks each thing that the explanation states against the scheduler's tables.
void requireTrue(scheduler::Engine& engine, const App& app) {
  const scheduler::Ask& ask = *app.asks.begin()->second;
  const auto [cause, text] = explain(engine, app);
  RC_LOG() << "why " << app.id.number << ": " << cause << ": " << text << "\n";
  const auto says = [&text](const char* words) { return text.find(words) != std::string::npos; };
  RC_ASSERT((cause == "none") == (ask.count == 0));
  RC_ASSERT(!says("as fast as it can"));
  RC_ASSERT(!says("taking work"));  // Every node is.
  const bool claims = hasClaims(ask);
  RC_ASSERT((cause == "preempting") == claims);
  RC_ASSERT(says("keeps space for it") == (!ask.holds.empty() && !claims));
  RC_ASSERT(!(claims && says("nothing is preempted")));
  const bool holdBindsGroup = ask.request->group && !ask.holds.empty();
  if (ask.request->gang || holdBindsGroup || (cause != "no_room" && cause != "constraints")) {
    return;
  }
  const bool onlyHeld = std::ranges::any_of(engine.ledger().nodes(), [&](const auto& node) {
    return accepts(ask, node) && ask.request->need.fitsIn(node.unused());
  });
  RC_ASSERT(says("is kept for application") == onlyHeld);
  if (std::smatch slot; std::regex_search(
          text, slot,
          std::regex("free slot is (\\d+) cores?(?:,| and) (\\d+) MiB( and (\\d+) gpu)?"))) {
    Resources free{1000 * std::stol(slot[1]), std::stol(slot[2])};
    free.set("gpu", slot[3].matched ? std::stol(slot[4]) : INT32_MAX);
    RC_ASSERT(ask.request->size.fitsIn(free) == onlyHeld);
  }
}

}  // namespace

TEST_CASE("a dry run says what a submit then does, and why says what is so") {
  CHECK(rc::check([] {
    BusyCluster cluster(drawQueueTree());
    cluster.stopsWhenWarned = false;
    const int64_t nodes = pick(1, 4);
    for (int64_t node = 0; node < nodes; ++node) {
      cluster.addNodes(1, {pick(4, 8) * 1000, pick(4, 8) * 1100, {{"gpu", pick(1, 2)}}});
    }
    for (int64_t apps = pick(2, 9); apps > 0; --apps) {
      BusyCluster::Work work = drawWork(nodes);
      work.lasts = pick(0, 2) == 0 ? pick(1, 6) * 1000 : work.lasts;
      tickInPlace(cluster.engine);
      const Explanation foretold = dryRunOf(cluster, work);
      const App& app = cluster.submit(work);
      tickInPlace(cluster.engine);
      RC_LOG() << std::exchange(cluster.log, "") << foretold.text << "\n";
      for (const App* each : cluster.engine.apps()) {
        requireTrue(cluster.engine, *each);
      }
      RC_ASSERT(foretold.text.starts_with(fmt::format("{} of ", app.allocations.size())));
      RC_ASSERT(foretold.text.find(fmt::format("'{}'{}", work.queue, placesOf(app))) !=
                std::string::npos);
      RC_ASSERT(foretold.cause == explain(cluster.engine, app).cause);
      RC_ASSERT(audit(cluster.engine) == "");
      cluster.pass(pick(0, 12) * 250);
    }
  }));
}

TEST_CASE("a copy of the scheduler is whole, whatever has become of nodes, queues and owners") {
  CHECK(rc::check([] {
    const auto drawPolicy = [] {
      return testing::configOf(pick(0, 1) == 0 ? drawQueueTree() : "queues.a.auto_create = true");
    };
    testing::Decisions decisions;
    scheduler::Engine engine(drawPolicy()->getPolicy(), 1, decisions);
    for (int step = 0; step < 40; ++step) {
      disturb(engine, decisions);
      if (pick(0, 19) == 0) {
        engine.reconfigure(drawPolicy()->getPolicy());
      }
      engine.setTime(engine.now() + 300);
      engine.tick();
    }
    testing::Decisions copied;
    scheduler::Engine copy(engine, copied);
    RC_ASSERT(audit(copy) == "");
    for (const App* app : engine.apps()) {
      if (!app->removed) {
        RC_ASSERT(explain(copy, *copy.find(app->id)).cause == explain(engine, *app).cause);
      }
    }
    decisions.placed.clear();
    for (scheduler::Engine* each : {&engine, &copy}) {
      each->ask(each->admit(*testing::attemptOf(99, "u0", "b")), *testing::askOf({1000, 1000}, 5));
      tickInPlace(*each);
      RC_ASSERT(audit(*each) == "");
    }
    RC_ASSERT(copied.placed.size() == decisions.placed.size());
  }));
}

TEST_CASE("a copy of the scheduler keeps a reservation pinned after its ask has been relaxed") {
  testing::Decisions decisions;
  scheduler::Engine engine(testing::configOf("[queues.q]")->getPolicy(), 1, decisions);
  engine.offer(*testing::nodeOffer("n1", "r1", {4000, 4096}));
  engine.offer(*testing::nodeOffer("n2", "r1", {1000, 1024}));
  engine.ask(engine.admit(*testing::attemptOf(1, "ann", "q")), *testing::askOf({3000, 3072}, 1));
  engine.schedule();
  App& app = engine.admit(*testing::attemptOf(2, "ann", "q"));
  const auto wanted = testing::askOf({2000, 2048}, 1);
  engine.ask(app, *testing::onHost(wanted, "n1"));
  engine.ask(app, *wanted.with([](auto out) { out.setRelax(false); }));
  engine.schedule();
  engine.ask(app, *wanted.with([](auto out) { out.setRelax(true); }));
  REQUIRE(engine.partitions().front().pinnedReservations == 1);
  const scheduler::Engine copy(engine, decisions);
  CHECK(copy.partitions().front().pinnedReservations == 1);
}

TEST_CASE("a user's reported limit is where the scheduler then stops them") {
  CHECK(rc::check([] {
    BusyCluster cluster(
        fmt::format("preemption.enabled = false\n[queues.other]\n[queues.q]\nguarantee = '{}%'\n"
                    "min_user_share = '{}%'\nuser_limit_factor = {}\n",
                    pick(1, 9) * 10, pick(1, 9) * 10, pick(0, 1) == 0 ? "'none'" : "0.8"));
    cluster.addNodes(4, {8000, 8000});
    const auto tasks = [](int64_t count) { return testing::askOf({1000, 1000}, count); };
    App& app = cluster.submit({"ann", "q", {tasks(1)}});
    for (int64_t others = pick(0, 2); others > 0; --others) {
      App& other = cluster.submit({fmt::format("u{}", others), "q", {tasks(pick(1, 3))}});
      // It waits from now on, and gets nothing more.
      cluster.engine.ask(other, *testing::askOf({9000, 1}, pick(0, 1)));
    }
    const auto reports = reportQueues(cluster.engine, {});
    const auto queue =
        *std::ranges::find(reports, "q", [](auto& each) { return str(each->getPath()); });
    const int64_t free = 32 - (queue->getUsed().getMilliCores() / 1000);
    const int64_t limit = queue->getUsers()[0].getLimit().getMilliCores() / 1000;
    cluster.engine.ask(app, *tasks(100));
    cluster.engine.schedule();
    RC_LOG() << cluster.log;
    // A user may pass the limit by one container.
    RC_ASSERT(std::ssize(app.allocations) == std::min(limit, free) + 1);
  }));
}

}  // namespace heddle::unit
