#include "runtime/client/submit/past_work.hpp"

#include <algorithm>

#include "actors/model/limits.hpp"

namespace heddle {

PastWork::PastWork(const Submitter& submitter) : submitter_(submitter) {
  for (uint32_t last = 0;;) {
    const Message page = submitter.ask([&](Draft out) { out.setListApps(last); });
    if (page->getApps().size() == 0) {
      return;
    }
    for (const auto listed : page->getApps()) {
      last = listed.getId().getNumber();
      if (listed.getRerunOf() != 0) {
        seriesOfRerun_.emplace(last, seriesOf(listed.getRerunOf()));
      }
      members_[seriesOf(last)].push_back(apps_.emplace(last, AppReport(listed)).first->second);
    }
  }
}

uint32_t PastWork::seriesOf(uint32_t number) const {
  const auto found = seriesOfRerun_.find(number);
  return found == seriesOfRerun_.end() ? number : found->second;
}

std::vector<AppReport> PastWork::membersOf(uint32_t series) const {
  const auto found = members_.find(series);
  return found == members_.end() ? std::vector<AppReport>() : found->second;
}

Owned<wire::AppSpec> PastWork::specOf(const AppReport& app) const {
  return Owned<wire::AppSpec>(
      submitter_.ask([&](Draft out) { out.setGetSpec(app->getId()); })->getSpec());
}

TaskNumbers PastWork::tasksOf(wire::AppSpec::Reader spec) {
  return spec.getMaster().isBatch() ? TaskNumbers::of(spec.getMaster().getBatch())
                                    : TaskNumbers(0, 1);
}

TaskNumbers PastWork::unsuccessful(const AppReport& app, wire::AppSpec::Reader spec) const {
  if (!spec.getMaster().isBatch()) {
    return app->getState() == wire::AppState::SUCCEEDED ? TaskNumbers() : tasksOf(spec);
  }
  if (app->getTasks().getSucceeded() == 0) {
    return tasksOf(spec);
  }
  TaskNumbers numbers;
  if (app->getTasks().getSucceeded() < app->getTasks().getTotal()) {
    forEachTask(app, kUnsuccessfulStates, tasksOf(spec),
                [&](wire::Task::Reader task) { numbers.append(task.getIndex()); });
  }
  return numbers;
}

void PastWork::forEachTask(const AppReport& app, const std::vector<wire::TaskState>& states,
                           const TaskNumbers& among,
                           const std::function<void(wire::Task::Reader)>& visit) const {
  for (auto from = among.firstFrom(0); from;) {
    const Message reply = submitter_.ask([&, first = *from](Draft out) {
      writeTaskQuery(AppId::from(app->getId()), states, first, limits::kPageItems, out);
    });
    const auto page = reply->getFoundTasks();
    for (const auto task : page.getTasks()) {
      if (among.contains(task.getIndex())) {
        visit(task);
      }
    }
    from = page.getMore() ? among.firstFrom(page.getNext()) : std::nullopt;
  }
}

// Goes back from the latest rerun. Each is complete if later ones make up for its failures.
std::optional<std::vector<AppId>> PastWork::neededToComplete(uint32_t number,
                                                             TaskNumbers planned) const {
  const auto found = apps_.find(number);
  if (found == apps_.end()) {
    return std::nullopt;
  }
  const AppReport& app = found->second;
  if (!isFinished(*app)) {
    return std::vector{AppId::from(app->getId())};
  }
  std::vector<AppId> needed;
  if (app->getState() == wire::AppState::SUCCEEDED) {
    return needed;
  }
  if (view(app->getUser()) != submitter_.user) {
    return std::nullopt;  // Its tasks are for its owner to see.
  }
  TaskNumbers covered = std::move(planned);
  std::vector<AppReport> newestFirst = membersOf(seriesOf(number));
  std::ranges::reverse(newestFirst);
  for (const AppReport& report : newestFirst) {
    const auto spec = specOf(report);
    const bool complete = spec->hasCommand() && (!isFinished(*report) ||
                                                 !unsuccessful(report, *spec).firstNotIn(covered));
    if (report->getId().getNumber() == number) {
      return complete ? std::optional(needed) : std::nullopt;
    }
    if (complete && tasksOf(*spec).firstNotIn(covered)) {
      covered = covered.unitedWith(tasksOf(*spec));
      if (!isFinished(*report)) {
        needed.push_back(AppId::from(report->getId()));
      }
    }
  }
  return std::nullopt;
}

}  // namespace heddle
