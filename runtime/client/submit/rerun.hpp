#pragma once

#include <string>
#include <vector>

#include "actors/model/ids.hpp"
#include "runtime/client/connection/reports.hpp"
#include "runtime/client/submit/rerun_spec.hpp"

// Running an application's work again, for the command line, the HTTP API and the SDK alike.
namespace heddle {

// One application to submit.
struct RerunStep {
  // An application that exists, or else the one that an earlier step submits.
  struct Awaited {
    AppId app{};
    size_t step = 0;
  };

  AppReport earlier;
  Owned<wire::AppSpec> spec{};  // But for its files and dependencies.
  TaskNumbers tasks{};
  std::string inputs{};  // As they are uploaded.
  std::vector<RerunFile> files{};
  std::vector<Awaited> after{};
  std::vector<Awaited> afterAny{};
  std::vector<Awaited> afterFailure{};
  bool hadStdin = false;  // The earlier application was given a pipe or a file.
};

struct RerunPlan {
  // The application that was named, unless reruns have left it nothing to run, and then its
  // dependants. Never empty.
  std::vector<RerunStep> steps{};
  std::vector<std::string> notices{};  // Of tasks and dependants that are left out.
  std::string key{};
};

// Only reads. Throws Error if any step lacks something, so that none is submitted. With a `key`,
// planning and submitting twice submits nothing twice.
RerunPlan planRerun(const Submitter& submitter, const AppId& app, const Rerun& rerun,
                    const std::string& key = "");

// The submission key of the step that runs `earlier` again.
std::string keyForRerunOf(const AppReport& earlier, const std::string& key);

// The step's spec with its dependencies. `started` has the applications of the steps before it.
Owned<wire::AppSpec> linkedSpec(const RerunStep& step, const std::vector<AppReport>& started);

// Returns an application for each step.
std::vector<AppReport> submitRerun(const Submitter& submitter, const RerunPlan& plan);

}  // namespace heddle
