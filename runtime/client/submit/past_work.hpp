#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "actors/model/ids.hpp"
#include "actors/model/task_numbers.hpp"
#include "runtime/client/connection/reports.hpp"
#include "runtime/client/submit/submitter.hpp"

namespace heddle {

// The applications that the manager remembers, as a rerun needs them. An application, its reruns
// and theirs are a *series*, which is known by the number of the first.
class PastWork {
public:
  explicit PastWork(const Submitter& submitter);

  [[nodiscard]] const std::map<uint32_t, AppReport>& apps() const { return apps_; }
  [[nodiscard]] uint32_t seriesOf(uint32_t number) const;
  // Oldest first.
  [[nodiscard]] std::vector<AppReport> membersOf(uint32_t series) const;

  // It has no command if none was kept.
  [[nodiscard]] Owned<wire::AppSpec> specOf(const AppReport& app) const;

  // An application with a master of its own counts as one task.
  [[nodiscard]] static TaskNumbers tasksOf(wire::AppSpec::Reader spec);
  // Of a finished application.
  [[nodiscard]] TaskNumbers unsuccessful(const AppReport& app, wire::AppSpec::Reader spec) const;
  // Visits those of `among` that are in one of the states, or in any if none is given, in order.
  void forEachTask(const AppReport& app, const std::vector<wire::TaskState>& states,
                   const TaskNumbers& among,
                   const std::function<void(wire::Task::Reader)>& visit) const;

  // The unfinished applications that must yet succeed for each task of this one to have done so,
  // in itself or in a rerun, if the tasks `planned` do too. Nothing if that would not be enough.
  [[nodiscard]] std::optional<std::vector<AppId>> neededToComplete(uint32_t number,
                                                                   TaskNumbers planned) const;

private:
  const Submitter& submitter_;
  std::map<uint32_t, AppReport> apps_;
  std::map<uint32_t, uint32_t> seriesOfRerun_;
  std::map<uint32_t, std::vector<AppReport>> members_;
};

inline const std::vector kUnsuccessfulStates{wire::TaskState::PENDING, wire::TaskState::FAILED,
                                             wire::TaskState::STOPPED};

}  // namespace heddle
