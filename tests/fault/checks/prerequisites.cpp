// An application starts only after the time and the outcomes that it waits for, is not kept waiting
// beyond its time, and is given up only for an outcome that rules it out.
#include <map>

#include "tests/fault/checks/check.hpp"

namespace heddle::explorer {
namespace {

class PrerequisiteCheck final : public Check {
public:
  using Check::Check;

private:
  using State = wire::AppState;

  void onStored(wire::Change::Reader change) override {
    if (!change.isPut() || !change.getPut().isApp()) {
      return;
    }
    const auto app = change.getPut().getApp().getReport();
    const uint32_t number = app.getId().getNumber();
    const auto spec = *run.workOf(number).spec;
    latest_[number] = AppReport(app);
    if (run.restoring) {
      return;
    }
    expect(app.getBeginAt() == spec.getBeginAt() ||
               (app.getBeginAt() == 0 && run.wallClock() >= spec.getBeginAt()),
           "application {} stopped waiting before its time", number);
    if (app.getStartedAt() != 0) {
      checkStart(app, spec);
    }
    if (const uint32_t awaited = app.getOutcome().getAwaited(); awaited != 0) {
      const auto other = reportOf(awaited);
      const auto ids =
          other->getState() == State::SUCCEEDED ? spec.getAfterFailure() : spec.getAfter();
      expect(other->getFinishedAt() != 0 && ids.size() > 0 && ids[0].getNumber() == awaited &&
                 app.getStartedAt() == 0,
             "application {} was given up for an outcome that did not rule it out", number);
    }
  }

  void checkStart(wire::AppReport::Reader app, wire::AppSpec::Reader spec) const {
    const uint32_t number = app.getId().getNumber();
    expect(app.getStartedAt() >= spec.getBeginAt(), "application {} started early", number);
    for (const auto id : spec.getAfterAny()) {
      expect(reportOf(id.getNumber())->getFinishedAt() != 0,
             "application {} started before the one whose end it awaited", number);
    }
    for (const auto id : spec.getAfterFailure()) {
      const State state = reportOf(id.getNumber())->getState();
      expect(state == State::FAILED || state == State::KILLED,
             "application {} started without the failure that it awaited", number);
    }
  }

  void poll() override {
    constexpr uint64_t kLatenessMs = 3000;
    if (!run.calm || !run.synchronised) {
      return;
    }
    for (const auto& [number, app] : latest_) {
      expect(app->hasOutcome() || app->getBeginAt() == 0 ||
                 run.wallClock() < app->getBeginAt() + kLatenessMs,
             "application {} still waits for a time that has passed", number);
    }
  }

  // The disk may have a change of this commit that has yet to be seen here.
  [[nodiscard]] AppReport reportOf(uint32_t number) const {
    const auto stored = run.storedApp(number);
    return stored ? AppReport(stored->getReport()) : latest_.at(number);
  }

  std::map<uint32_t, AppReport> latest_;  // As last stored, even once pruned.
};

}  // namespace

std::unique_ptr<Check> checkPrerequisites(Run& run) {
  return std::make_unique<PrerequisiteCheck>(run);
}

}  // namespace heddle::explorer
