// Whatever the scheduler skips would have done nothing, and a small allowance of placements stops
// neither preemption nor backfill. Each is tried on a copy of its tables, which has skipped nothing
// yet.
#include <algorithm>
#include <vector>

#include "actors/scheduler/engine.hpp"
#include "actors/scheduler/queues/blocking.hpp"
#include "tests/fault/checks/check.hpp"

namespace heddle::explorer {
namespace {

using scheduler::Engine;

class Trial final : private scheduler::Listener {
public:
  explicit Trial(const Engine& original) : engine(original, *this), holdsBefore_(holders()) {}

  void tick() { engine.tick(Engine::Round::kNow); }

  template <class Visit>
  void forEachWaitingAsk(const Visit& visit) {
    for (scheduler::App* app : engine.apps()) {
      for (const auto& [key, ask] : app->asks) {
        if (ask->slot) {
          visit(*ask);
        }
      }
    }
  }

  [[nodiscard]] bool hasChangedHolds() const { return holders() != holdsBefore_; }
  [[nodiscard]] bool hasActed() const { return placed > 0 || !warned.empty() || hasChangedHolds(); }

  Engine engine;
  int64_t allowed = INT64_MAX;
  int64_t placed = 0;
  int64_t borrowed = 0;
  std::vector<ContainerId> warned;

private:
  // Moving a reservation does not change this.
  [[nodiscard]] std::vector<std::pair<const scheduler::Ask*, bool>> holders() const {
    std::vector<std::pair<const scheduler::Ask*, bool>> all;
    for (const scheduler::Partition& partition : engine.partitions()) {
      for (const auto* holds : {&partition.reservations, &partition.claims}) {
        for (const scheduler::Hold& hold : *holds) {
          all.emplace_back(hold.ask, hold.isClaim());
        }
      }
    }
    std::ranges::sort(all);
    return all;
  }

  [[nodiscard]] bool acceptsPlacements() const override { return placed < allowed; }
  [[nodiscard]] bool isOnlyBusy() const override { return true; }
  void onPlaced(const scheduler::Placement& placement) override {
    ++placed;
    borrowed += placement.allocation.borrowed ? 1 : 0;
  }
  void onGrown(const scheduler::Allocation& container, uint64_t /*ticket*/) override {
    ++placed;
    borrowed += container.borrowed ? 1 : 0;
  }
  void onWarned(const scheduler::Allocation& victim, scheduler::Millis /*grace*/,
                const AppId& /*claimant*/) override {
    warned.push_back(victim.id);
  }
  void onPreempted(const scheduler::Allocation& /*victim*/) override {}

  std::vector<std::pair<const scheduler::Ask*, bool>> holdsBefore_;
};

class SkippingCheck final : public Check {
public:
  using Check::Check;

private:
  static constexpr uint64_t kStepsPerLook = 23;  // Copies are slow.

  void onSchedulerTables(const Engine& engine) override {
    if (run.placementsPaused || !engine.needsTicks() || ++steps_ % kStepsPerLook != 0) {
      return;
    }
    switch (steps_ / kStepsPerLook % 3) {
      case 0: checkSleepingGangs(engine); break;
      case 1: checkCohorts(engine); break;
      default: checkSmallAllowance(engine); break;
    }
  }

  static bool isAnyReviewDue(const Engine& engine) {
    return std::ranges::any_of(engine.partitions(), [&](const scheduler::Partition& partition) {
      return std::ranges::any_of(partition.reservations, [&](const scheduler::Hold& hold) {
        return hold.reviewAt <= engine.now() && engine.now() - hold.ask->reservingSince >= 10'000;
      });
    });
  }

  void checkSleepingGangs(const Engine& engine) const {
    if (std::ranges::none_of(engine.partitions(), [](const scheduler::Partition& partition) {
          return partition.waitingGangs > 0;
        })) {
      return;
    }
    Trial trial(engine);
    trial.forEachWaitingAsk([](scheduler::Ask& ask) {
      if (sleepsWhenBlocked(ask)) {
        unblock(ask);
      }
    });
    trial.engine.schedule();
    expect(!trial.hasActed(), "a gang sleeps, though it could start or reserve");
  }

  // Once every application avoids some place, no ask stands for any other.
  void checkCohorts(const Engine& engine) const {
    Trial usual(engine);
    if (engine.isSettled() && !isAnyReviewDue(engine)) {
      usual.tick();
      expect(!usual.hasActed(), "the scheduler skips its ticks, though one would do something");
      return;
    }
    Trial thorough(engine);
    thorough.forEachWaitingAsk([](scheduler::Ask& ask) { ask.owner->app->avoided.insert("?"); });
    for (Trial* trial : {&usual, &thorough}) {
      trial->forEachWaitingAsk([](scheduler::Ask& ask) { ask.searchBackoff = 0; });
      trial->tick();
    }
    expect(usual.hasActed() || !thorough.hasActed(),
           "an ask was skipped with its cohort, though room could be found for it");
  }

  void checkSmallAllowance(const Engine& engine) const {
    Trial idle(engine);
    idle.tick();
    if (idle.borrowed > 0 || (idle.placed == 0 && idle.warned.empty())) {
      return;  // Only ticks lend, and a loan may free a reservation for other work.
    }
    Trial busy(engine);
    busy.allowed = 0;
    busy.tick();
    expectEqual("what was placed with no allowance", busy.placed, 0);
    if (idle.placed == 0) {
      expect(busy.warned == idle.warned, "a busy manager changes what is preempted");
    } else if (!busy.hasActed()) {
      busy.allowed = 1;
      busy.engine.schedule();
      expect(busy.hasActed(), "what a tick would have placed is not placed once it is allowed");
    }
  }

  uint64_t steps_ = 0;
};

}  // namespace

std::unique_ptr<Check> checkSkipping(Run& run) {
  return std::make_unique<SkippingCheck>(run);
}

}  // namespace heddle::explorer
