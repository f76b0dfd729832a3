// The stored spec is the submitted one. What outlasts an application, and what its owner is shown,
// is that spec without its secrets.
#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tests/fault/checks/check.hpp"
#include "tests/fault/model/admission.hpp"

namespace heddle::explorer {
namespace {

class SpecCheck final : public Check {
public:
  using Check::Check;

private:
  using Spec = wire::AppSpec::Reader;

  // What neither admission nor any later command changes.
  static std::vector<std::string> lastingFacts(Spec spec) {
    const auto command = spec.getCommand();
    std::vector<std::string> facts = strings(command.getArguments());
    facts.push_back(fmt::format(
        "{} {} {} {} {} {} {} {} {}", view(command.getDirectory()), command.getUmask(),
        view(command.getStdoutFile()), view(command.getStderrFile()), spec.getMaxAttempts(),
        spec.getConstraints().getGang(), spec.getRerunOf().getNumber(), spec.getAfter().size(),
        static_cast<int>(spec.getMaster().which())));
    if (spec.getMaster().isBatch()) {
      const auto batch = spec.getMaster().getBatch();
      facts.push_back(fmt::format("{} {} {} {}", batch.getFirstTask(), batch.getTasks(),
                                  batch.getNumbers().size(), batch.getEachLine()));
    }
    for (const auto file : spec.getFiles()) {
      facts.push_back(str(file.getName()));
    }
    std::set<std::string> names;
    for (const auto variable : command.getEnvironment()) {
      names.emplace(view(variable).substr(0, view(variable).find('=')));
    }
    facts.insert(facts.end(), names.begin(), names.end());
    return facts;
  }

  static std::string limitsOf(Spec spec) {
    const auto batch =
        spec.getMaster().isBatch() ? spec.getMaster().getBatch() : wire::BatchSpec::Reader();
    return fmt::format("{} {} {} {} {}", spec.getSize().getMilliCores(),
                       spec.getSize().getMemoryMib(), spec.getCommand().getTimeLimitMs(),
                       batch.getRetries(), batch.getMaxRunning());
  }

  void checkShown(uint32_t number, Spec shown) const {
    expectEqual("what an application ran", lastingFacts(shown),
                lastingFacts(*run.workOf(number).spec));
    for (const auto variable : shown.getCommand().getEnvironment()) {
      expect(!mentions(view(variable), "=") || view(variable).starts_with("HEDDLE_TASK_COUNT="),
             "the record of application {} has a variable's value", number);
    }
    for (const auto file : shown.getFiles()) {
      expect(!file.isUrl() || file.getUrl().size() == 0, "the record of application {} has a URL",
             number);
    }
  }

  void onStored(wire::Change::Reader change) override {
    const auto record = change.isPut() ? change.getPut() : wire::Record::Reader();
    if (record.isSpec()) {
      limits_[str(change.getKey())] = limitsOf(record.getSpec());
    }
    if (!record.isApp()) {
      return;
    }
    const uint32_t number = record.getApp().getReport().getId().getNumber();
    const auto app = run.storedApp(number);
    if (!app) {
      return;
    }
    expectEqual("what an application is a rerun of", app->getReport().getRerunOf(),
                run.workOf(number).spec->getRerunOf().getNumber());
    uint32_t original = app->getReport().getRerunOf();
    if (const auto earlier = run.storedApp(original); earlier || original == 0) {
      if (earlier && earlier->getReport().getSeries() != 0) {
        original = earlier->getReport().getSeries();
      }
      expectEqual("the series of an application", app->getReport().getSeries(), original);
    }
    const Record live = run.stored(keys::spec(number));
    const Record past = run.stored(keys::pastSpec(number));
    const bool finished = app->getReport().getFinishedAt() != 0;
    expect(static_cast<bool>(past) == finished && static_cast<bool>(live) != finished,
           "application {} does not have just the spec that its state calls for", number);
    if (past) {
      checkShown(number, past->getSpec());
      // One commit may hold both an update and the end, so wait for the change that is the end.
      if (const auto last = limits_.find(keys::spec(number));
          last != limits_.end() && limits_.contains(keys::pastSpec(number)) && !run.plan.restore) {
        expectEqual("the limits on record", limitsOf(past->getSpec()), last->second);
      }
    } else if (live) {
      expectEqual("what an application runs", lastingFacts(live->getSpec()),
                  lastingFacts(*run.workOf(number).spec));
    }
  }

  OnAnswer judge(Who user, Received request) override {
    if (!request.isGetSpec()) {
      return {};
    }
    const auto app = run.storedApp(request.getGetSpec());
    if (!app) {
      return refused("there is no such application", kNotFound);
    }
    if (!Admission(run).mayView(user, app->getReport())) {
      return refused("the application is another user's", kForbidden);
    }
    return [this, number = request.getGetSpec().getNumber()](Received answer) {
      // It may have been pruned before the store was read.
      if (run.storedApp(number) && (run.calm || answer.isSpec())) {
        expect(answer.isSpec(), "an owner was not shown what application {} ran", number);
        checkShown(number, answer.isSpec() ? answer.getSpec() : Spec());
      }
    };
  }

  std::map<std::string, std::string> limits_;  // Of each spec, by its key, even once erased.
};

}  // namespace

std::unique_ptr<Check> checkSpecs(Run& run) {
  return std::make_unique<SpecCheck>(run);
}

}  // namespace heddle::explorer
