#include "apps/demandspike/cluster/remote.hpp"

#include <unistd.h>

#include "apps/common/follow/kill_on_interrupt.hpp"
#include "apps/demandspike/cluster/masters.hpp"

namespace demandspike {
namespace {

using heddle::AppId;

constexpr uint32_t kMasterAttempts = 5;

// Every container of a run starts in a folder that holds these two.
constexpr const char* kProgramName = "demandspike";
constexpr const char* kPlanName = "plan";

heddle::Command commandFor(const char* role) {
  return {{fmt::format("./{}", kProgramName), role, kPlanName}};
}

}  // namespace

AppId submitRun(heddle::Client& client, const Plan& plan, const std::string& queue) {
  const PlanFile file(plan);
  const bool recovers = plan.subject == Subject::kHttp;
  const heddle::Submission submission{
      .name = plan.name,
      .queue = queue,
      .command = commandFor("master"),
      .size = plan.masterSize(),
      .maxAttempts = recovers ? kMasterAttempts : 1,
      .keepContainers = recovers,
      .files = {{heddle::ownProgram(), kProgramName},
                {.source = file.path(), .name = kPlanName, .secret = true}}};
  return client.submit(submission).id;
}

void followRun(heddle::Client& client, const AppId& app, Reporter& reporter) {
  if (client.status(app).master != heddle::wire::MasterKind::MANAGED) {
    throw Error("application {} is not a run of demandspike; see 'heddle apps'", app.number);
  }
  try {
    heddle::readMasterLines(client, reporter.terminal(), app, reporter);
  } catch (const Error& error) {
    throw Error("{1}; application {0} was not stopped, and 'demandspike report {0}' follows it",
                app.number, error.what());
  }
  if (!reporter.hasReport()) {
    const std::string why = client.status(app).diagnostics;
    throw Error("application {} left no report that can be read{}; see 'heddle logs {}'",
                app.number, why.empty() ? "" : " (" + why + ")", app.number);
  }
}

bool runAttached(heddle::Client& client, const Plan& plan, const std::string& queue,
                 Reporter& reporter) {
  heddle::KillOnInterrupt killer(
      client, reporter.terminal(),
      [&] { reporter.notice("stopping; Ctrl-C again leaves without the report"); },
      [] { _exit(heddle::kInterruptedStatus); });
  const AppId app = submitRun(client, plan, queue);
  killer.setApp(app);
  try {
    followRun(client, app, reporter);
  } catch (const Error&) {
    if (!killer.interrupted()) {
      throw;
    }
  }
  killer.flushNotices();
  return killer.interrupted();
}

int runMaster(heddle::Terminal& terminal, const Path& planFile) {
  Plan plan = Plan::load(planFile);
  MasterSetup setup{
      .child = commandFor("worker"),
      .node = heddle::environmentValue("HEDDLE_NODE"),
      .journal = Journal([&terminal](const std::string& line) { terminal.print(line + "\n"); })};
  const auto create = plan.subject == Subject::kHttp ? loadMaster : surgeMaster;
  return heddle::runManaged(create(std::move(plan), std::move(setup)));
}

}  // namespace demandspike
