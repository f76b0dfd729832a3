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
  std::vector<RerunStep> steps;      // The application that was named, and then its dependants.
  std::vector<std::string> notices;  // Of dependants that are left out.
};

// Only reads. Throws Error if any step lacks something, so that none is submitted.
RerunPlan planRerun(const Submitter& submitter, const AppId& app, const Rerun& rerun);

// The step's spec with its dependencies. `started` has the applications of the steps before it.
Owned<wire::AppSpec> linkedSpec(const RerunStep& step, const std::vector<AppReport>& started);

// Returns an application for each step. With a `key`, doing it twice submits nothing twice.
std::vector<AppReport> submitRerun(const Submitter& submitter, const RerunPlan& plan,
                                   const std::string& key = "");

}  // namespace heddle
