// What an application ran, and running it again.

#include "runtime/client/submit/rerun.hpp"

#include "actors/model/error.hpp"
#include "runtime/client/submit/past_work.hpp"
#include "runtime/http/json/spec_json.hpp"
#include "runtime/http/routes/routes.hpp"

namespace heddle::http {
namespace {

Reply getSpec(Request& request) {
  const Message reply =
      request.manager.call([&](Draft out) { request.app().write(out.initGetSpec()); });
  if (!reply->getSpec().hasCommand()) {
    throw Error(ErrorCode::kNotFound,
                "application {} ended under a version of Heddle that kept no record of what it ran",
                request.app().number);
  }
  return Reply::of(specJson(reply->getSpec()));
}

Reply getReruns(Request& request) {
  return Reply::of(
      toJson(rerunsOf(submitterOf(request.manager).control, request.manager.app(request.app()))));
}

Reply postRerun(Request& request) {
  const Fields body = request.fields();
  body.allowOnly(rerunFields());
  if (body.has("tasks")) {
    body.parsed("tasks", TaskNumbers::parse);
  }
  const auto readOptions = [&body](SubmissionForm& form) {
    for (const SubmitOption* option : rerunOptions()) {
      if (!option->field.empty() && body.has(std::string(option->field))) {
        readOption(*option, body, form);
      }
    }
  };
  const Submitter submitter = submitterOf(request.manager);
  const RerunPlan plan = planRerun(submitter, request.app(),
                                   {.all = body.flag("all"),
                                    .tasks = body.text("tasks"),
                                    .dependants = body.flag("dependants"),
                                    .ignoreDependencies = body.flag("ignore_dependencies"),
                                    .environment = variablesIn(body),
                                    .change = changeByOptions(readOptions)},
                                   body.text("key"));
  const std::vector<AppReport> started = submitRerun(submitter, plan);
  Reply created =
      Reply::of({{"app", toJson(*started.front())},
                 {"dependants", toJson(std::vector(started.begin() + 1, started.end()))},
                 {"notices", plan.notices}},
                201);
  created.headers.emplace_back("Location",
                               "/api/v1/apps/" + AppId::from(started.front()->getId()).text());
  return created;
}

}  // namespace

// The server's own variables and files are not the user's, so it has none of them.
Submitter submitterOf(ManagerProxy& manager) {
  constexpr std::chrono::minutes kPatience{1};
  return {.user = str(manager.who().getName()),
          .control =
              [&manager, kPatience](const Message& request) {
                return manager.callAll({request}, ConnectionKind::kControl, kPatience).front();
              },
          .bulk =
              [&manager, kPatience](const std::vector<Message>& requests) {
                return manager.callAll(requests, ConnectionKind::kBulk, kPatience);
              },
          .variables = {kDefaultPath}};
}

std::vector<std::string_view> rerunFields() {
  std::vector<std::string_view> fields{"all", "tasks", "dependants", "ignore_dependencies",
                                       "env", "key"};
  for (const SubmitOption* option : rerunOptions()) {
    if (!option->field.empty()) {
      fields.push_back(option->field);
    }
  }
  return fields;
}

std::vector<Route> rerunRoutes() {
  return {{"GET", "/api/v1/apps/{id}/spec", Access::kPrivate, getSpec},
          {"GET", "/api/v1/apps/{id}/reruns", Access::kShared, getReruns},
          {"POST", "/api/v1/apps/{id}/rerun", Access::kOther, postRerun}};
}

}  // namespace heddle::http
