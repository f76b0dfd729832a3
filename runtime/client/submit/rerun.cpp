#include "runtime/client/submit/rerun.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "runtime/client/submit/app_spec.hpp"
#include "runtime/client/submit/past_work.hpp"
#include "runtime/client/submit/task_list.hpp"

namespace heddle {
namespace {

uint32_t numberOfApp(const AppReport& app) {
  return app->getId().getNumber();
}

void requireRerunnable(uint32_t number, wire::AppSpec::Reader spec) {
  if (!spec.hasCommand()) {
    throw Error(
        "application {} ended under a version of Heddle that kept no record of what it ran; submit "
        "it again with 'heddle run'",
        number);
  }
  const auto names = strings(spec.getCommand().getEnvironment());
  if (spec.getMaster().isUnmanaged() || std::ranges::count(names, "HEDDLE_YARN_0") > 0) {
    throw Error("only the program that submitted application {} knows what it ran; run that again",
                number);
  }
}

// Such as "already mended by application 8, or being run by applications 9, 10".
std::string whoHasTheRest(const PastWork::Remainder& left) {
  std::vector<std::string> parts;
  const auto add = [&parts](const char* what, const std::vector<AppReport>& reruns) {
    std::set<uint32_t> numbers;
    for (const AppReport& rerun : reruns) {
      numbers.insert(numberOfApp(rerun));
    }
    if (!numbers.empty()) {
      parts.push_back(fmt::format("{} by application{} {}", what, numbers.size() > 1 ? "s" : "",
                                  fmt::join(numbers, ", ")));
    }
  };
  add("already mended", left.mendedBy);
  add("being run", left.running);
  return fmt::format("{}", fmt::join(parts, ", or "));
}

class RerunPlanner {
public:
  RerunPlanner(const Submitter& submitter, const Rerun& rerun, const std::string& key)
      : submitter_(submitter),
        rerun_(rerun),
        past_(submitter),
        given_(submitter, rerun.files),
        plan_{.key = key} {}

  RerunPlan plan(const AppReport& app) {
    const auto stored = past_.specOf(app);
    requireRerunnable(numberOfApp(app), *stored);
    RerunStep first{.earlier = app, .tasks = chooseTasks(app, *stored)};
    if (first.tasks.empty()) {
      const std::string nothingLeft = plan_.notices.front();
      addDependants(app);
      if (plan_.steps.empty()) {
        throw Error("{}; {}", nothingLeft,
                    plan_.notices.size() > 1 ? plan_.notices[1] : "--all runs it again");
      }
      return std::move(plan_);
    }
    if (!rerun_.ignoreDependencies) {
      if (const auto unmet = link(first, *stored)) {
        throw Error("{}; {}, or give --ignore-dependencies", unmet->cause, unmet->remedy);
      }
    }
    add(std::move(first), stored, true);
    addDependants(app);

    RerunStep& step = plan_.steps.front();
    const std::vector<RerunFile> added = given_.unused();
    if (!added.empty() && stored->getCommand().getDirectory().size() > 0) {
      throw Error(
          "application {} shipped no files, and with one it would not start in {}; leave it out",
          numberOfApp(app), view(stored->getCommand().getDirectory()));
    }
    step.files.insert(step.files.end(), added.begin(), added.end());
    if (rerun_.change) {
      step.spec = withChange(step.spec, rerun_.change);
    }
    return std::move(plan_);
  }

private:
  struct Unmet {
    std::string cause;
    std::string remedy;
  };

  // None only if reruns have seen to them all, which the first notice then says.
  TaskNumbers chooseTasks(const AppReport& app, wire::AppSpec::Reader spec) {
    const uint32_t number = numberOfApp(app);
    const bool isBatch = spec.getMaster().isBatch();
    if (!rerun_.tasks.empty()) {
      return listedTasks(app, spec);
    }
    if (!isFinished(*app)) {
      throw Error("application {} has not ended; wait for it{}", number,
                  isBatch ? ", or name tasks that have with --task" : "");
    }
    if (rerun_.all) {
      return PastWork::tasksOf(spec);
    }
    if (const AppReport own = submittedBefore(app)) {
      return PastWork::tasksOf(*past_.specOf(own));
    }
    const PastWork::Remainder left = past_.remainderOf(app, spec);
    const bool isMany = app->getTasks().getTotal() > 1;
    if (left.unsuccessful == 0) {
      throw Error("{}application {} succeeded, so there is nothing to run; --all runs it again",
                  isMany ? "every task of " : "", number);
    }
    if (left.tasks.empty()) {
      plan_.notices.push_back(fmt::format("application {} has nothing to run: {} is {}", number,
                                          isMany ? "each unsuccessful task" : "it",
                                          whoHasTheRest(left)));
    } else if (left.tasks.size() < left.unsuccessful) {
      plan_.notices.push_back(fmt::format(
          "leaving out {} of application {}, {}; --all or --task chooses outright",
          counted(left.unsuccessful - left.tasks.size(), "task"), number, whoHasTheRest(left)));
    }
    return left.tasks;
  }

  // The rerun that an earlier try of this same request submitted, if any.
  [[nodiscard]] AppReport submittedBefore(const AppReport& app) const {
    return plan_.key.empty() || past_.laterInSeries(app).empty()
               ? AppReport()
               : past_.submittedWith(keyForRerunOf(app, plan_.key));
  }

  [[nodiscard]] TaskNumbers listedTasks(const AppReport& app, wire::AppSpec::Reader spec) const {
    const uint32_t number = numberOfApp(app);
    if (rerun_.all) {
      throw Error("give either all tasks or a list of them, not both");
    }
    if (!spec.getMaster().isBatch()) {
      throw Error("application {} has its own master, not tasks; leave --task out", number);
    }
    TaskNumbers tasks = TaskNumbers::parse(rerun_.tasks);
    if (const auto stray = tasks.firstNotIn(PastWork::tasksOf(spec))) {
      throw Error("application {0} has no task {1}; 'heddle tasks {0}' lists them", number, *stray);
    }
    if (spec.getConstraints().getGang() && tasks.size() < app->getTasks().getTotal()) {
      throw Error("application {} is a gang, which runs again only as a whole; leave --task out",
                  number);
    }
    if (!isFinished(*app)) {
      past_.forEachTask(app, {wire::TaskState::PENDING, wire::TaskState::RUNNING}, tasks,
                        [number](wire::Task::Reader task) {
                          throw Error("task {} of application {} has not ended; wait for it",
                                      task.getIndex(), number);
                        });
    }
    return tasks;
  }

  [[nodiscard]] std::string inputsOf(const RerunStep& step) const {
    const auto counts = step.earlier->getTasks();
    const bool onlyFailures = rerun_.tasks.empty() && step.tasks.size() < counts.getTotal();
    std::string inputs;
    uint32_t position = 0;
    past_.forEachTask(
        step.earlier, onlyFailures ? kUnsuccessfulStates : std::vector<wire::TaskState>(),
        step.tasks, [&](wire::Task::Reader task) {
          if (task.getLine().size() > 0) {
            appendTaskInput(inputs, position++, view(task.getLine()), task.getLineNumber());
          }
        });
    if (position != step.tasks.size()) {
      throw Error("the inputs of {} of application {} are gone; submit them with 'heddle run'",
                  counted(step.tasks.size() - position, "task"), numberOfApp(step.earlier));
    }
    return inputs;
  }

  void add(RerunStep step, const Owned<wire::AppSpec>& stored, bool isNamed) {
    step.spec = withVariables(specForTasks(stored, *step.earlier, step.tasks), submitter_,
                              rerun_.environment, isNamed);
    step.spec = withoutRemovedPlaces(step.spec, submitter_, plan_.notices);
    step.files = given_.filesFor(*step.spec, isNamed);
    step.hadStdin = stored->getCommand().getStdinSource() == wire::StdinSource::STREAM;
    if (stored->getMaster().isBatch() && stored->getMaster().getBatch().getEachLine()) {
      step.inputs = inputsOf(step);
    }
    stepOfSeries_[PastWork::seriesOf(step.earlier)] = plan_.steps.size();
    plan_.steps.push_back(std::move(step));
  }

  [[nodiscard]] std::optional<size_t> stepFor(uint32_t number) const {
    const auto found = stepOfSeries_.find(past_.seriesOf(number));
    return found == stepOfSeries_.end() ? std::nullopt : std::optional(found->second);
  }

  // Gives the step those of the spec's dependencies that have yet to be met.
  [[nodiscard]] std::optional<Unmet> link(RerunStep& step, wire::AppSpec::Reader spec) const {
    const uint32_t own = numberOfApp(step.earlier);
    if (step.earlier->getStartedAt() != 0) {
      return std::nullopt;
    }
    for (const auto id : spec.getAfter()) {
      const uint32_t number = id.getNumber();
      const auto planned = stepFor(number);
      const AppReport app = past_.find(number);
      const auto completion =
          app ? past_.completionOf(app, planned ? plan_.steps[*planned].tasks : TaskNumbers())
              : PastWork::Completion();
      if (completion.failingRerun != 0) {
        return Unmet{fmt::format("application {} was to run after application {}, whose rerun {} "
                                 "will not succeed",
                                 own, number, completion.failingRerun),
                     fmt::format("try again after 'heddle wait {}'", completion.failingRerun)};
      }
      if (!completion.possible) {
        return Unmet{
            fmt::format("application {} was to run after application {}, which {}", own, number,
                        !app      ? "has been forgotten"
                        : planned ? "has other tasks that did not succeed"
                                  : "did not succeed"),
            fmt::format("use 'heddle rerun {} --dependants'", number)};
      }
      for (const AppId& awaited : completion.awaited) {
        step.after.push_back({.app = awaited});
      }
      if (planned) {
        step.after.push_back({.step = *planned});
      }
    }
    for (const auto id : spec.getAfterAny()) {
      linkToEnd(id.getNumber(), step.afterAny);
    }
    for (const auto id : spec.getAfterFailure()) {
      const AppReport app = past_.find(id.getNumber());
      if (!linkToEnd(id.getNumber(), step.afterFailure) && app &&
          app->getState() == wire::AppState::SUCCEEDED) {
        return Unmet{fmt::format("application {} was to run only if application {} failed", own,
                                 id.getNumber()),
                     "leave it"};
      }
    }
    return std::nullopt;
  }

  // Links to the latest run of the application that has yet to end. False if there is none.
  bool linkToEnd(uint32_t number, std::vector<RerunStep::Awaited>& awaited) const {
    if (const auto planned = stepFor(number)) {
      awaited.push_back({.step = *planned});
      return true;
    }
    AppReport latest = past_.find(number);
    for (const AppReport& rerun : latest ? past_.laterInSeries(latest) : std::vector<AppReport>()) {
      latest = isFinished(*rerun) ? latest : rerun;
    }
    if (!latest || isFinished(*latest)) {
      return false;
    }
    awaited.push_back({.app = AppId::from(latest->getId())});
    return true;
  }

  // The user's applications that never ran because of another's outcome, by series: an order in
  // which each comes after those that it waited for. Of a series, the latest such counts.
  [[nodiscard]] std::map<uint32_t, AppReport> neverRunSince(uint32_t series) const {
    std::map<uint32_t, AppReport> found;
    for (const AppReport& app : past_.unstarted()) {
      if (PastWork::seriesOf(app) > series) {
        found[PastWork::seriesOf(app)] = app;
      }
    }
    return found;
  }

  [[nodiscard]] bool wasRerunWhole(const AppReport& app) const {
    return std::ranges::any_of(past_.laterInSeries(app), [&](const AppReport& other) {
      return other->getTasks().getTotal() >= app->getTasks().getTotal();
    });
  }

  // An outcome names only the first application that let it down, so each spec is read too.
  void addDependants(const AppReport& root) {
    std::set<uint32_t> reached{PastWork::seriesOf(root)};
    std::vector<uint32_t> unasked;
    for (const auto& [series, app] : neverRunSince(*reached.begin())) {
      const auto stored = past_.specOf(app);
      if (std::ranges::none_of(readAppSpec(*stored).after, [&](const AppId& id) {
            return reached.contains(past_.seriesOf(id.number));
          })) {
        continue;
      }
      reached.insert(series);
      if (wasRerunWhole(app) && !submittedBefore(app)) {
        continue;
      }
      RerunStep step{.earlier = app, .tasks = PastWork::tasksOf(*stored)};
      if (!rerun_.dependants) {
        unasked.push_back(numberOfApp(app));
      } else if (const auto unmet = link(step, *stored)) {
        plan_.notices.push_back(
            fmt::format("{}, so it is left out; {}", unmet->cause, unmet->remedy));
      } else {
        add(std::move(step), stored, false);
      }
    }
    if (!unasked.empty()) {
      plan_.notices.push_back(fmt::format(
          "{} failed only through waiting for application {}: {}; rerun each in turn, or use "
          "--dependants",
          counted(unasked.size(), "application"), numberOfApp(root), fmt::join(unasked, ", ")));
    }
  }

  const Submitter& submitter_;
  const Rerun& rerun_;
  PastWork past_;
  GivenFiles given_;
  RerunPlan plan_;
  std::map<uint32_t, size_t> stepOfSeries_;
};

}  // namespace

RerunPlan planRerun(const Submitter& submitter, const AppId& app, const Rerun& rerun,
                    const std::string& key) {
  const AppReport report(
      submitter.ask([&](Draft out) { app.write(out.initWatchApp().initApp()); })->getApp());
  if (view(report->getUser()) != submitter.user) {
    throw Error(ErrorCode::kForbidden,
                "application {} belongs to {}, and would run as you; ask them to run it again",
                app.number, view(report->getUser()));
  }
  return RerunPlanner(submitter, rerun, key).plan(report);
}

}  // namespace heddle
