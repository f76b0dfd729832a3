#include "actors/manager/lifecycle/master_kinds.hpp"

#include "actors/appmaster/batch/batch_master.hpp"
#include "actors/model/limits.hpp"
#include "actors/model/needs.hpp"

namespace heddle::manager {

bool isMasterOf(const App& app, Address from, Who who, const ContainerId& named) {
  const Attempt& attempt = app.attempt();
  if (attempt.state == AttemptState::ENDED) {
    return false;
  }
  switch (app.kind) {
    case MasterKind::BATCH: return from == app.master.address;
    case MasterKind::MANAGED:
      if (who.getRole() == wire::Role::NODE) {  // It sees the master's own credential anyway.
        return attempt.runsIn(named) && attempt.master->getContainer().getNode() == who.getName();
      }
      return who.getRole() == wire::Role::MASTER &&
             attempt.runsIn(ContainerId::from(who.getContainer()));
    case MasterKind::UNMANAGED: break;
  }
  // A master's launches are not audited, and its passes would outlast a proxy user's rule.
  return who.getRole() == wire::Role::USER && view(who.getName()) == app.user &&
         !who.hasRealUser() && (!who.getRemote() || app.spec->getRemote());
}

bool isIdOfMaster(const App& app, const ContainerId& id) {
  return app.kind == MasterKind::UNMANAGED ? id == ContainerId{app.id, app.attempt().number}
                                           : app.attempt().runsIn(id);
}

bool mayDeferMaster(const App& app) {
  return traitsOf(app.kind).isBuiltIn && app.wantsWork() && app.tasks.total() > 0 &&
         app.tasks.toIssue() == app.tasks.total();
}

Address spawnMaster(Outbox& outbox, const App& app) {
  const auto who = identity(wire::Role::MASTER, app.user).with([&](auto out) {
    ContainerId{app.id, app.attempt().number}.write(out.initContainer());
  });
  BatchMaster::Start start{app.id, app.spec, app.tasks.issued()};
  start.wasDeferred = app.master.isDeferred();
  for (const auto& [index, row] : app.tasks.open()) {
    start.open.push_back(row.task.unpacked());
  }
  return outbox.spawn(fmt::format("batch-{}", app.id.number), who,
                      [start = std::move(start)](Context& context) {
                        return std::make_unique<BatchMaster>(context, start);
                      });
}

Outcome verdictOf(const App& app, wire::Outcome::Reader reported) {
  const std::string diagnostics = str(reported.getDiagnostics());
  if (reported.getState() == AppState::KILLED) {
    return makeOutcome(AppState::KILLED, kKilledStatus, diagnostics);
  }
  if (reported.getState() != AppState::SUCCEEDED) {
    const int code = reported.getExitCode();
    return makeOutcome(AppState::FAILED, code > 0 && code < 256 ? code : 1, diagnostics);
  }
  if (traitsOf(app.kind).runsTasks) {
    return app.tasks.verdict();
  }
  return makeOutcome(AppState::SUCCEEDED, 0, diagnostics).with([&](auto out) {
    if (reported.hasVerdict() && reported.getVerdict().size() <= limits::kNameBytes) {
      out.setVerdict(reported.getVerdict());
    }
  });
}

void describeAttempt(wire::AppSpec::Reader spec, const std::string& user,
                     wire::AdmitAttempt::Builder out) {
  out.setUser(user);
  out.setQueue(spec.getQueue());
  out.setPriority(spec.getPriority());
  out.setGraceMs(spec.getCommand().getGraceMs());
  if (spec.hasWorkerLabel()) {
    out.setWorkerLabel(spec.getWorkerLabel());
  }
  if (spec.getMaster().isManaged()) {
    out.setMaster(*firstAsks(spec).back());
  }
}

std::vector<Owned<wire::Ask>> firstAsks(wire::AppSpec::Reader spec) {
  const auto master = spec.getMaster();
  if (master.isUnmanaged()) {
    return {};
  }
  const uint32_t tasks = master.isBatch() ? master.getBatch().getTasks() : 1;
  const uint32_t most = master.isBatch() ? master.getBatch().getMaxRunning() : 0;
  return asksFor(spec, most > 0 && most < tasks ? most : tasks);
}

}  // namespace heddle::manager
