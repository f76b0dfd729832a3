#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "actors/model/ids.hpp"
#include "actors/model/task_numbers.hpp"
#include "runtime/client/connection/reports.hpp"
#include "runtime/client/submit/submitter.hpp"

namespace heddle {

// The applications that the manager remembers, as a rerun needs them. An application, its reruns
// and theirs are a *series*, which is known by the number of the first. Each thing is asked for
// when it is first needed.
class PastWork {
public:
  // What later applications of its series have made of an application's unsuccessful tasks.
  struct Remainder {
    TaskNumbers tasks{};        // Those that none has mended, or is running.
    uint32_t unsuccessful = 0;  // How many there were at first.
    std::vector<AppReport> mendedBy{};
    std::vector<AppReport> running{};  // Unfinished, with some of the others.
  };

  // Whether each task of an application has succeeded, in itself or in a rerun, or yet may.
  struct Completion {
    bool possible = false;
    std::vector<AppId> awaited{};  // If so: the unfinished applications that must succeed.
    // If not: an unfinished rerun, if any, that may supply all that is missing and yet will fail.
    uint32_t failingRerun = 0;
  };

  explicit PastWork(const Submitter& submitter) : submitter_(submitter) {}

  // Null if it has been forgotten.
  [[nodiscard]] AppReport find(uint32_t number) const;
  [[nodiscard]] static uint32_t seriesOf(const AppReport& app);
  [[nodiscard]] uint32_t seriesOf(uint32_t number) const;
  // Those of its series that were submitted after it, oldest first.
  [[nodiscard]] std::vector<AppReport> laterInSeries(const AppReport& app) const;
  // The user's applications that never ran because of how another ended, oldest first.
  [[nodiscard]] std::vector<AppReport> unstarted() const;
  // The user's application with this submission key. Null if there is none.
  [[nodiscard]] AppReport submittedWith(const std::string& key) const;

  // It has no command if none was kept.
  [[nodiscard]] Owned<wire::AppSpec> specOf(const AppReport& app) const;

  // An application with a master of its own counts as one task.
  [[nodiscard]] static TaskNumbers tasksOf(wire::AppSpec::Reader spec);
  // Visits those of `among` that are in one of the states, or in any if none is given, in order.
  void forEachTask(const AppReport& app, const std::vector<wire::TaskState>& states,
                   const TaskNumbers& among,
                   const std::function<void(wire::Task::Reader)>& visit) const;

  // Of a finished application of the user's. The tasks `planned` count as mended.
  [[nodiscard]] Remainder remainderOf(const AppReport& app, wire::AppSpec::Reader spec,
                                      const TaskNumbers& planned = {}) const;
  [[nodiscard]] Completion completionOf(const AppReport& app,
                                        const TaskNumbers& planned = {}) const;

private:
  [[nodiscard]] TaskNumbers endedBadly(const AppReport& app, wire::AppSpec::Reader spec) const;

  const Submitter& submitter_;
  mutable std::map<uint32_t, AppReport> apps_;
  mutable std::map<uint32_t, std::vector<AppReport>> members_;  // By series.
};

inline const std::vector kUnsuccessfulStates{wire::TaskState::PENDING, wire::TaskState::FAILED,
                                             wire::TaskState::STOPPED};

// The application's reruns, and theirs, oldest first.
std::vector<AppReport> rerunsOf(const Submitter::Call& ask, const AppReport& app);

// What a new application must wait for, to run after these. One that failed is replaced by the
// unfinished reruns that make up for it, if any. Throws Error if its reruns fall short, unless
// something has already been submitted with `key`.
std::vector<AppId> afterReruns(const Submitter& submitter, const std::vector<AppId>& after,
                               const std::string& key = "");

}  // namespace heddle
