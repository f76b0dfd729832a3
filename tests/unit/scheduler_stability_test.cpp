// Properties of the whole scheduler, with reservations, gangs, groups, limits and preemption at
// once.
#include <capnp/dynamic.h>

#include "actors/scheduler/explain/audit.hpp"
#include "tests/scheduling.hpp"
#include "tests/unit/harness.hpp"

namespace heddle::unit {
namespace {

using namespace testing;

// Applications that always want the same number of containers, and ask again for any they lose.
class SteadyDemand {
public:
  SteadyDemand() : engine_(configOf(drawPolicy())->getPolicy(), 1, decisions_) {
    for (int64_t node = pick(1, 5); node > 0; --node) {
      engine_.offer(*nodeOffer(fmt::format("n{}", node), fmt::format("r{}", node / 2),
                               {pick(4, 8) * 1000, pick(4, 8) * 1000, {{"gpu", pick(1, 2)}}}));
    }
  }

  void addApp() {
    const std::array<std::string, 3> leaves{"a.a", "a.b", "b"};
    const auto number = static_cast<uint32_t>(wanted_.size() + 1);
    engine_.admit(*attemptOf(number, fmt::format("u{}", pick(0, 1)), leaves.at(pick(0, 2))));
    Resources size{pick(1, 4) * 1000, pick(1, 4) * 1000};
    size.set("gpu", pick(0, 5) / 5);
    wanted_[number] = askOf(size, pick(1, 8)).with([&](wire::Ask::Builder out) {
      out.setGang(out.getCount() < 5 && pick(0, 3) == 0);
      out.setTimeLimitMs(pick(0, 1) * pick(1, 100) * 1000);
      if (pick(0, 4) == 0) {
        out.initGroup().setApart(pick(0, 1) == 0);
        out.getGroup().setByRack(pick(0, 1) == 0);
      }
    });
    RC_LOG() << number << " in " << engine_.find({0, number})->queue->path << ": "
             << kj::str(*wanted_[number]).cStr() << "\n";
    askAgain(number);
  }

  void endOne() {
    const auto apps = engine_.apps();
    if (const auto& running = apps.at(pick(0, std::ssize(apps) - 1))->allocations;
        !running.empty()) {
      lose(running.at(pick(0, std::ssize(running) - 1))->id);
    }
  }

  [[nodiscard]] size_t warnings() const { return decisions_.warned.size(); }

  // Returns how many containers were preempted.
  size_t passSeconds(int seconds) {
    size_t preempted = 0;
    for (; seconds > 0; --seconds) {
      engine_.setTime(engine_.now() + 1000);
      engine_.tick();
      RC_ASSERT(audit(engine_) == "");
      requireNothingPlaceable();
      for (const ContainerId& id : std::exchange(decisions_.preempted, {})) {
        ++preempted;
        RC_LOG() << "preempted " << id.text() << " from" << describe() << "\n";
        lose(id);
      }
    }
    return preempted;
  }

private:
  static std::string drawPolicy() {
    std::string toml = "preemption.grace = \"2s\"\n";
    for (const std::string parent : {"", "a."}) {
      const int64_t first = pick(0, 20) * 5;
      for (const auto& [name, percent] : {std::pair("a", first), {"b", 100 - first}}) {
        toml += fmt::format(
            "[queues.\"{}{}\"]\nguarantee = \"{}%\"\nmax = \"{}%\"\norder = \"{}\"\nmin_user_share "
            "= \"{}%\"\n",
            parent, name, percent, pick(0, 2) > 0 ? 100 : pick(percent, 100),
            pick(0, 1) == 0 ? "fifo" : "drf", pick(0, 2) > 0 ? 100 : 30);
      }
    }
    RC_LOG() << toml;
    return toml;
  }

  [[nodiscard]] std::string describe() const {
    std::string text;
    for (const auto& node : engine_.ledger().nodes()) {
      text +=
          fmt::format("\n  {} ({}):", node.name, engine_.axes().toResources(node.capacity).text());
      for (const auto* allocation : node.allocations) {
        text +=
            fmt::format(" {}{}", allocation->id.app.number, allocation->exempt ? " exempt" : "");
      }
    }
    return text;
  }

  void askAgain(uint32_t number) {
    scheduler::App& app = *engine_.find({0, number});
    engine_.ask(app, *wanted_[number].with(
                         [&](auto out) { out.setCount(out.getCount() - app.allocations.size()); }));
  }

  // A gang that loses one loses all.
  void lose(ContainerId id) {
    const scheduler::App& app = *engine_.find(id.app);
    engine_.free(id);
    while (wanted_[id.app.number]->getGang() && !app.allocations.empty()) {
      engine_.free(ContainerId(app.allocations.back()->id));
    }
    askAgain(id.app.number);
  }

  void requireNothingPlaceable() {
    for (const scheduler::App* app : engine_.apps()) {
      for (const auto& [key, ask] : app->asks) {
        const bool placeable = ask->count > 0 && !checkLimits(*ask) &&
                               std::ssize(findNodes(*ask, ask->containersAtOnce(),
                                                    engine_.ledger())) == ask->containersAtOnce();
        if (placeable && ask->holds.empty()) {
          RC_FAIL(fmt::format("application {} could run on{}", app->id.number, describe()));
        }
        // A holder may be blocked, and so wait for a tick, and another holder may then go
        // first.
        lateTicks_[app->id.number] = placeable ? lateTicks_[app->id.number] + 1 : 0;
        RC_ASSERT(lateTicks_[app->id.number] < 4);
        RC_ASSERT(!ask->request->gang || ask->count == 0 || app->allocations.empty());
      }
    }
  }

  Decisions decisions_;
  scheduler::Engine engine_;
  std::map<uint32_t, Owned<wire::Ask>> wanted_;
  std::map<uint32_t, int> lateTicks_;
};

}  // namespace

TEST_CASE("nothing waits that could run, and with steady demand the cluster settles for good") {
  CHECK(rc::check([] {
    SteadyDemand cluster;
    for (int64_t apps = pick(2, 7); apps > 0; --apps) {
      cluster.addApp();
      for (int64_t ends = pick(0, 3); ends > 0; --ends) {
        cluster.passSeconds(1);
        cluster.endOne();
      }
    }
    cluster.passSeconds(100);  // What started in its turn is left to run for a minute.
    const size_t warnings = cluster.warnings();
    RC_ASSERT(cluster.passSeconds(20) == 0U);
    RC_ASSERT(cluster.warnings() == warnings);
  }));
}

TEST_CASE("a search for victims that has long failed is still made every 20 ms a node") {
  constexpr uint32_t kNodes = 100;
  const auto config = configOf(
      "[queues.pinned]\nguarantee = '25%'\npreemptable = false\n"
      "[queues.borrower]\nguarantee = '5%'\n[queues.owner]\nguarantee = '70%'\n");
  Decisions decisions;
  scheduler::Engine engine(config->getPolicy(), 1, decisions);
  for (uint32_t node = 0; node < kNodes; ++node) {
    engine.offer(*nodeOffer(fmt::format("n{}", node), "r", {4000, 4096}));
  }
  const auto submit = [&](uint32_t number, const char* queue, int64_t cores, uint32_t count) {
    engine.ask(engine.admit(*attemptOf(number, "u", queue)),
               *askOf({1000 * cores, 1024 * cores}, count));
    engine.schedule();
  };
  const auto pass = [&](scheduler::Millis time) {
    for (const auto end = engine.now() + time; engine.now() < end; engine.tick()) {
      engine.setTime(engine.now() + 100);
    }
  };
  submit(1, "pinned", 1, kNodes);  // One on each node, so that none can be cleared.
  submit(2, "borrower", 3, kNodes);
  submit(3, "owner", 4, 1);
  pass(100'000);
  CHECK(decisions.warned.empty());
  engine.free(decisions.placed.front());
  pass((20 * kNodes) + 300);
  CHECK(decisions.warned.size() == 1);
}

}  // namespace heddle::unit
