#include "runtime/client/submit/rerun.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include <fmt/format.h>

#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "runtime/auth/authority.hpp"
#include "runtime/client/submit/app_spec.hpp"
#include "runtime/client/submit/past_work.hpp"
#include "runtime/client/submit/task_list.hpp"
#include "runtime/client/submit/uploads.hpp"
#include "runtime/os/digest.hpp"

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

class RerunPlanner {
public:
  RerunPlanner(const Submitter& submitter, const Rerun& rerun)
      : submitter_(submitter), rerun_(rerun), past_(submitter), given_(submitter, rerun.files) {}

  RerunPlan plan(const AppReport& app) {
    const auto stored = past_.specOf(app);
    requireRerunnable(numberOfApp(app), *stored);
    RerunStep first{.earlier = app, .tasks = chooseTasks(app, *stored)};
    if (!rerun_.ignoreDependencies) {
      if (const auto unmet = link(first, *stored)) {
        throw Error("{}; {}, or give --ignore-dependencies", unmet->cause, unmet->remedy);
      }
    }
    add(std::move(first), stored);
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

  [[nodiscard]] TaskNumbers chooseTasks(const AppReport& app, wire::AppSpec::Reader spec) const {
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
    const TaskNumbers tasks = past_.unsuccessful(app, spec);
    if (tasks.empty()) {
      throw Error("{}application {} succeeded, so there is nothing to run; --all runs it again",
                  app->getTasks().getTotal() > 1 ? "every task of " : "", number);
    }
    return spec.getConstraints().getGang() ? PastWork::tasksOf(spec) : tasks;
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

  void add(RerunStep step, const Owned<wire::AppSpec>& stored) {
    const bool isFirst = plan_.steps.empty();
    step.spec = withVariables(specForTasks(stored, *step.earlier, step.tasks), submitter_,
                              rerun_.environment, isFirst);
    step.files = given_.filesFor(*step.spec, isFirst);
    step.hadStdin = stored->getCommand().getStdinSource() == wire::StdinSource::STREAM;
    if (stored->getMaster().isBatch() && stored->getMaster().getBatch().getEachLine()) {
      step.inputs = inputsOf(step);
    }
    stepOfSeries_[past_.seriesOf(numberOfApp(step.earlier))] = plan_.steps.size();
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
      const auto needed =
          past_.neededToComplete(number, planned ? plan_.steps[*planned].tasks : TaskNumbers());
      if (!needed) {
        return Unmet{
            fmt::format("application {} was to run after application {}, which {}", own, number,
                        !past_.apps().contains(number) ? "has been forgotten"
                        : planned                      ? "has other tasks that did not succeed"
                                                       : "did not succeed"),
            fmt::format("use 'heddle rerun {} --dependants'", number)};
      }
      for (const AppId& app : *needed) {
        step.after.push_back({.app = app});
      }
      if (planned) {
        step.after.push_back({.step = *planned});
      }
    }
    for (const auto id : spec.getAfterAny()) {
      linkToEnd(id.getNumber(), step.afterAny);
    }
    for (const auto id : spec.getAfterFailure()) {
      const auto app = past_.apps().find(id.getNumber());
      if (!linkToEnd(id.getNumber(), step.afterFailure) && app != past_.apps().end() &&
          app->second->getState() == wire::AppState::SUCCEEDED) {
        return Unmet{fmt::format("application {} was to run only if application {} failed", own,
                                 id.getNumber()),
                     "leave it"};
      }
    }
    return std::nullopt;
  }

  // False if there is no end to wait for.
  bool linkToEnd(uint32_t number, std::vector<RerunStep::Awaited>& awaited) const {
    const auto app = past_.apps().find(number);
    if (const auto planned = stepFor(number)) {
      awaited.push_back({.step = *planned});
    } else if (app != past_.apps().end() && !isFinished(*app->second)) {
      awaited.push_back({.app = AppId::from(app->second->getId())});
    } else {
      return false;
    }
    return true;
  }

  // The user's applications that never ran because of another's outcome, by series: an order in
  // which each comes after those that it waited for. Of a series, the latest such counts.
  [[nodiscard]] std::map<uint32_t, AppReport> neverRunSince(uint32_t series) const {
    std::map<uint32_t, AppReport> found;
    for (const auto& [number, app] : past_.apps()) {
      if (past_.seriesOf(number) > series && view(app->getUser()) == submitter_.user &&
          isFinished(*app) && app->getOutcome().getAwaited() != 0) {
        found[past_.seriesOf(number)] = app;
      }
    }
    return found;
  }

  [[nodiscard]] bool wasRerunWhole(const AppReport& app) const {
    return std::ranges::any_of(past_.membersOf(past_.seriesOf(numberOfApp(app))),
                               [&](const AppReport& other) {
                                 return numberOfApp(other) > numberOfApp(app) &&
                                        other->getTasks().getTotal() >= app->getTasks().getTotal();
                               });
  }

  // An outcome names only the first application that let it down, so each spec is read too.
  void addDependants(const AppReport& root) {
    std::set<uint32_t> reached{past_.seriesOf(numberOfApp(root))};
    std::vector<uint32_t> unasked;
    for (const auto& [series, app] : neverRunSince(*reached.begin())) {
      const auto stored = past_.specOf(app);
      if (std::ranges::none_of(readAppSpec(*stored).after, [&](const AppId& id) {
            return reached.contains(past_.seriesOf(id.number));
          })) {
        continue;
      }
      reached.insert(series);
      if (wasRerunWhole(app)) {
        continue;
      }
      RerunStep step{.earlier = app, .tasks = PastWork::tasksOf(*stored)};
      if (!rerun_.dependants) {
        unasked.push_back(numberOfApp(app));
      } else if (const auto unmet = link(step, *stored)) {
        plan_.notices.push_back(
            fmt::format("{}, so it is left out; {}", unmet->cause, unmet->remedy));
      } else {
        add(std::move(step), stored);
      }
    }
    if (!unasked.empty()) {
      plan_.notices.push_back(fmt::format(
          "{} failed only through waiting for it: {}; rerun each in turn, or use --dependants",
          counted(unasked.size(), "application"), fmt::join(unasked, ", ")));
    }
  }

  const Submitter& submitter_;
  const Rerun& rerun_;
  PastWork past_;
  GivenFiles given_;
  RerunPlan plan_;
  std::map<uint32_t, size_t> stepOfSeries_;
};

Owned<wire::ShippedFile> shipAgain(const RerunFile& file, const std::string& key,
                                   const Submitter& submitter) {
  if (file.shipment.source.empty()) {
    return file.stored;
  }
  return shipFile(file.shipment, key, submitter.bulk).with([&](wire::ShippedFile::Builder out) {
    if (file.stored) {
      out.setLabel(file.stored->getLabel());
      out.setReadOnly(file.stored->getReadOnly());
    }
  });
}

AppReport submitStep(const Submitter& submitter, const RerunStep& step, const std::string& key,
                     const std::vector<AppReport>& started) {
  std::vector<Owned<wire::ShippedFile>> files;
  files.reserve(step.files.size());
  for (const RerunFile& file : step.files) {
    files.push_back(shipAgain(file, key, submitter));
  }
  uploadLines(key, step.inputs, submitter.bulk);
  const Message reply = submitter.ask([&](Draft out) {
    out.initSubmit().setKey(key);
    out.getSubmit().setSpec(*linkedSpec(step, started));
    copyInto(out.getSubmit().getSpec().initFiles(files.size()), files);
  });
  return AppReport(reply->getApp());
}

}  // namespace

RerunPlan planRerun(const Submitter& submitter, const AppId& app, const Rerun& rerun) {
  const AppReport report(
      submitter.ask([&](Draft out) { app.write(out.initWatchApp().initApp()); })->getApp());
  if (view(report->getUser()) != submitter.user) {
    throw Error(ErrorCode::kForbidden,
                "application {} belongs to {}, and would run as you; ask them to run it again",
                app.number, view(report->getUser()));
  }
  return RerunPlanner(submitter, rerun).plan(report);
}

Owned<wire::AppSpec> linkedSpec(const RerunStep& step, const std::vector<AppReport>& started) {
  const auto write = [&](const std::vector<RerunStep::Awaited>& awaited,
                         capnp::List<wire::AppId>::Builder list) {
    for (unsigned index = 0; index < list.size(); ++index) {
      const RerunStep::Awaited& one = awaited[index];
      (one.app.number != 0 ? one.app : AppId::from(started.at(one.step)->getId()))
          .write(list[index]);
    }
  };
  return step.spec.with([&](wire::AppSpec::Builder out) {
    out.disownFiles();
    write(step.after, out.initAfter(step.after.size()));
    write(step.afterAny, out.initAfterAny(step.afterAny.size()));
    write(step.afterFailure, out.initAfterFailure(step.afterFailure.size()));
  });
}

std::vector<AppReport> submitRerun(const Submitter& submitter, const RerunPlan& plan,
                                   const std::string& key) {
  std::vector<AppReport> started;
  std::vector<uint32_t> numbers;
  for (const RerunStep& step : plan.steps) {
    const uint32_t earlier = numberOfApp(step.earlier);
    const std::string ownKey =
        key.empty() ? randomHex(32)
                    : Digest().add(fmt::format("rerun {} {}", earlier, key)).hex().substr(0, 32);
    try {
      started.push_back(submitStep(submitter, step, ownKey, started));
      numbers.push_back(numberOfApp(started.back()));
    } catch (const Error& error) {
      if (started.empty()) {
        throw;
      }
      throw Error("application {} was not submitted again: {}; those before it were, as {}",
                  earlier, error.what(), fmt::format("{}", fmt::join(numbers, ", ")));
    }
  }
  return started;
}

}  // namespace heddle
