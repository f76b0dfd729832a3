#include "apps/demandspike/cluster/remote.hpp"

#include <csignal>

#include <unistd.h>

#include "apps/demandspike/cluster/masters.hpp"
#include "apps/common/follow/log_reader.hpp"
#include "apps/common/terminal/responsive_output.hpp"

namespace demandspike {
namespace {

using heddle::AppId;
using heddle::AppReport;

constexpr uint32_t kMasterAttempts = 5;
constexpr std::chrono::seconds kNodePatience = 5s;

// Every container of a run starts in a folder that holds these two.
constexpr const char* kProgramName = "demandspike";
constexpr const char* kPlanName = "plan";

heddle::Command commandFor(const char* role) {
  return {{fmt::format("./{}", kProgramName), role, kPlanName}};
}

// Reads the output of each of an application's masters in turn.
class JournalReader {
public:
  JournalReader(heddle::Client& client, const AppId& app, Audience& audience)
      : client_(client),
        audience_(audience),
        logs_(client, audience.terminal(), {}, kNodePatience),
        app_(client.status(app)) {}

  // Returns the application's last state.
  AppReport readAll() {
    for (const heddle::Report& container : client_.containers(id())) {
      if (container->getContainer().getHoldsMaster() && container->hasExit()) {
        read(container);  // The status lists only the latest few.
      }
    }
    const auto explaining = explainWaits().eagerlyEvaluate([](kj::Exception&&) {});
    const auto hasMore = [this] { return nextMaster() && !audience_.hasReport(); };
    while (true) {
      client_.loop().wait(watchUntil([&] { return hasMore() || heddle::isFinished(*app_); }));
      if (!hasMore()) {
        return app_;
      }
      read(nextMaster());
    }
  }

private:
  [[nodiscard]] AppId id() const { return AppId::from(app_->getId()); }

  [[nodiscard]] heddle::Report nextMaster() const {
    for (const auto attempt : app_->getAttempts()) {
      if (attempt.getNumber() > attemptsRead_ && attempt.hasMaster()) {
        return heddle::Report(attempt.getMaster());
      }
    }
    return {};
  }

  [[nodiscard]] bool isOver(uint32_t attempt) const {
    const auto latest = app_->getAttempts()[app_->getAttempts().size() - 1];
    return latest.getNumber() > attempt || latest.getMaster().hasExit() ||
           heddle::isFinished(*app_);
  }

  void read(const heddle::Report& master) {
    attemptsRead_ = heddle::ContainerId::of(*master).attempt;
    auto ended = watchUntil([this] { return isOver(attemptsRead_); }).fork();
    std::string pending;
    for (uint64_t offset = 0; !audience_.hasReport();) {
      const bool over = isOver(attemptsRead_);
      auto reading = logs_.read(master, heddle::wire::Stream::OUT, offset, !over);
      if (!over) {
        reading =
            reading.exclusiveJoin(ended.addBranch().then([] { return heddle::Logs::Chunk(); }));
      }
      const auto chunk = client_.loop().wait(std::move(reading));
      const std::string_view bytes = heddle::bytesOf(chunk);
      if (over && bytes.empty()) {
        return;
      }
      offset = std::max(offset, chunk->getOffset()) + bytes.size();
      pending += bytes;
      size_t taken = 0;
      for (size_t end = 0; (end = pending.find('\n', taken)) != std::string::npos;
           taken = end + 1) {
        audience_.take(std::string_view(pending).substr(taken, end - taken));
      }
      pending.erase(0, taken);
    }
  }

  // Keeps `app_` fresh. The pause lets one answer cover many changes.
  kj::Promise<void> watchUntil(const std::function<bool()>& enough) {
    if (enough()) {
      return kj::READY_NOW;
    }
    return client_.loop()
        .after(10ms)
        .then([this] { return client_.watch(id(), app_->getVersion()); })
        .then([this, enough](AppReport app) {
          app_ = std::move(app);
          return watchUntil(enough);
        });
  }

  // Until the load begins, says what holds it up.
  kj::Promise<void> explainWaits() {
    return client_.loop()
        .after(2s)
        .then([this] { return client_.why(id()); })
        .then([this](const heddle::Owned<heddle::wire::Explanation>& reason) -> kj::Promise<void> {
          if (app_->getProgress() > 0) {
            return kj::READY_NOW;
          }
          const std::string cause = reason->getCause();
          if (cause != "none" && std::exchange(cause_, cause) != cause) {
            audience_.notice(
                fmt::format("application {} waits: {}", id().number, reason->getText().cStr()));
          }
          return explainWaits();
        });
  }

  heddle::Client& client_;
  Audience& audience_;
  heddle::Logs logs_;
  AppReport app_;
  uint32_t attemptsRead_ = 0;
  std::string cause_;
};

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
  return AppId::from(client.submit(submission)->getId());
}

void followRun(heddle::Client& client, const AppId& app, Audience& audience) {
  if (client.status(app)->getKind() != heddle::wire::MasterKind::MANAGED) {
    throw Error("application {} is not a run of demandspike; see 'heddle apps'", app.number);
  }
  client.control().onOutage = [&audience] {
    audience.notice("the manager is away; the load goes on, and the view resumes when it is back");
  };
  AppReport last;
  try {
    last = JournalReader(client, app, audience).readAll();
  } catch (const Error& error) {
    throw Error("{1}; application {0} was not stopped, and 'demandspike report {0}' follows it",
                app.number, error.what());
  }
  if (!audience.hasReport()) {
    const std::string why = last->getOutcome().getDiagnostics();
    throw Error("application {} left no report that can be read{}; see 'heddle logs {}'",
                app.number, why.empty() ? "" : " (" + why + ")", app.number);
  }
}

bool runAttached(heddle::Client& client, const Plan& plan, const std::string& queue,
                 Audience& audience) {
  heddle::EventLoop::captureInterrupts();
  heddle::ResponsiveOutput output(audience.terminal(), client.loop());
  const AppId app = submitRun(client, plan, queue);
  bool interrupted = false;
  heddle::Tasks background;
  background.add(client.loop().onFirstInterrupt().then([&] {
    interrupted = true;
    output.stopWaiting();
    audience.notice("stopping; Ctrl-C again leaves without the report");
    background.add(client.kill(app));
    return client.loop().onInterrupt().then([] { _exit(heddle::kSignalStatusBase + SIGINT); });
  }));
  try {
    followRun(client, app, audience);
  } catch (const Error&) {
    if (!interrupted) {
      throw;
    }
  }
  output.flush();
  return interrupted;
}

int runMaster(heddle::Terminal& terminal, const Path& planFile) {
  Plan plan = Plan::load(planFile);
  Post post{
      .child = commandFor("worker"),
      .node = heddle::environmentValue("HEDDLE_NODE"),
      .journal = Journal([&terminal](const std::string& line) { terminal.print(line + "\n"); })};
  const auto create = plan.subject == Subject::kHttp ? loadMaster : surgeMaster;
  return heddle::runManaged(create(std::move(plan), std::move(post)));
}

}  // namespace demandspike
