// No user is given more than their cap, even while some of their containers are unknown to the
// scheduler, and the scheduler's sums for each capped user are right.
#include <map>
#include <string>

#include "actors/scheduler/engine.hpp"
#include "tests/fault/checks/check.hpp"

namespace heddle::explorer {
namespace {

class UserCapCheck final : public Check {
public:
  using Check::Check;

private:
  void onManagerStart() override { placedFor_.clear(); }

  void onSchedulerInput(Received message) override {
    if (message.isReload()) {
      placedFor_.clear();
    }
    if (!message.isAdopt()) {
      return;
    }
    // A container that comes to light must fit beside what was placed without knowing of it.
    const auto container = message.getAdopt().getContainer();
    const std::string user = str(container.getUser());
    const Size left = model().leftUnderCaps(user) - Size::of(container.getSize());
    for (const size_t axis : Size::kAxes) {
      expect(placedFor_[user][axis] == 0 || left[axis] >= 0 ||
                 model().allocations.contains(ContainerId::of(container)),
             "{} was given more than their cap while a node had yet to register", user);
    }
  }

  void onSchedulerOutput(Received message) override {
    if (message.isPlaced()) {
      const std::string user = str(message.getPlaced().getUser());
      const Size size = Size::of(message.getPlaced().getSize());
      expect(size.timesIn(model().leftUnderCaps(user)) > 0, "{} was given more than their cap",
             user);
      placedFor_[user] += size;
    }
  }

  void onSchedulerTables(const scheduler::Engine& engine) override {
    if (!run.plan.userCaps) {
      expect(engine.caps().byUser().empty(), "a cluster without caps keeps sums for them");
      return;
    }
    std::map<const scheduler::UserCap*, scheduler::UserCap> recounts;
    engine.forEachApp([&](const scheduler::App& app) {
      if (app.cap != nullptr) {
        addUp(app, recounts[app.cap]);
      }
    });
    for (const auto& [user, cap] : engine.caps().byUser()) {
      const scheduler::UserCap& sums = recounts[&cap];
      expect(cap.apps == sums.apps && cap.apps > 0 && cap.used == sums.used &&
                 cap.held == sums.held && cap.masters == sums.masters,
             "the scheduler's sums for {} are wrong", user);
      for (const auto& bound : cap.bounds) {
        expect(sums.held[bound.axis] == 0 ||
                   sums.used[bound.axis] + sums.held[bound.axis] <= bound.cap.most,
               "more is held for {} than their cap allows", user);
      }
    }
  }

  static void addUp(const scheduler::App& app, scheduler::UserCap& sums) {
    ++sums.apps;
    sums.masters.add(app.masterNeed, app.running && app.masterShare != nullptr ? 1 : 0);
    for (const scheduler::Allocation* allocation : app.allocations) {
      sums.used.add(allocation->request->need);
    }
    for (const auto& [key, ask] : app.asks) {
      for (const scheduler::Hold* hold : ask->holds) {
        sums.held.add(ask->request->need, hold->count);
      }
    }
  }

  std::map<std::string, Size> placedFor_;  // By the present scheduler, under its present policy.
};

}  // namespace

std::unique_ptr<Check> checkUserCaps(Run& run) {
  return std::make_unique<UserCapCheck>(run);
}

}  // namespace heddle::explorer
