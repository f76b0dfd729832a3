// The commands that change a batch while it runs. Each changes its spec, and so is safe to repeat.

#include <algorithm>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "actors/manager/admission.hpp"
#include "actors/manager/handlers/client/request.hpp"
#include "actors/manager/inbox.hpp"
#include "actors/manager/lifecycle/lifetimes.hpp"
#include "actors/model/error.hpp"
#include "actors/model/gpus.hpp"
#include "actors/model/limits.hpp"
#include "actors/model/needs.hpp"
#include "actors/model/task_numbers.hpp"
#include "actors/model/text.hpp"
#include "actors/policy/sizes/memory_range.hpp"
#include "actors/policy/spec_checks.hpp"
#include "actors/policy/time_bounds.hpp"

namespace heddle::manager {
namespace {

void requireBatch(const App& app) {
  if (app.kind != MasterKind::BATCH) {
    throw Error("application {} has its own master, not tasks; only a batch can be steered so",
                app.id.number);
  }
}

const App& steeredBatch(const Request& request, wire::AppId::Reader id) {
  const App& app = request.administeredApp(id);
  requireBatch(app);
  request.cluster.requireWritable();
  return app;
}

void holdBatch(const Request& request, wire::HoldApp::Reader wanted) {
  const App& app = steeredBatch(request, wanted.getApp());
  if (wanted.getOnHold() != app.onHold()) {
    if (app.outcome) {
      throw Error("application {} has ended, so it cannot be put on hold", app.id.number);
    }
    request.audit(wanted.getOnHold() ? "hold" : "unhold", app.id.text());
    request.lifecycles.apps.changeSpec(app, app.spec.with([&](wire::AppSpec::Builder out) {
      out.getMaster().getBatch().setOnHold(wanted.getOnHold());
    }));
  }
  request.answer(app);
}

Needs needsAfterUpdate(Needs needs, wire::UpdateApp::Reader wanted) {
  const auto size = wanted.getSize();
  if (size.getMilliCores() != 0) {
    needs.size.milliCores = size.getMilliCores();
  }
  if (size.getMemoryMib() != 0) {
    needs.size.memoryMib = size.getMemoryMib();
  }
  for (const auto named : size.getNamed()) {
    if (view(named.getName()) == kGpu || isGpuDetail(view(named.getName()))) {
      Gpus().applyTo(needs.size);  // Their former share and type go too.
    }
  }
  for (const auto named : size.getNamed()) {
    needs.size.set(view(named.getName()), named.getAmount());
  }
  if (wanted.getTimeLimitMs() >= 0) {
    needs.timeLimitMs = std::min<int64_t>(wanted.getTimeLimitMs(), limits::kTimeLimitMs);
  }
  return needs;
}

// For the audit log. Empty if an update changes nothing.
std::string describeUpdate(wire::AppSpec::Reader before, wire::AppSpec::Reader after) {
  std::vector<std::string> changes;
  const auto compare = [&](const char* what, const auto& read) {
    if (read(before) != read(after)) {
      changes.push_back(fmt::format("{} from {} to {}", what, read(before), read(after)));
    }
  };
  compare("size", [](auto spec) { return Resources::from(spec.getSize()).text(); });
  compare("time limit", [](auto spec) {
    const uint64_t ms = spec.getCommand().getTimeLimitMs();
    return ms == 0 ? "none" : fmt::format("{} ms", ms);
  });
  compare("lifetime", [](auto spec) {
    return spec.getLifetimeMs() == 0 ? "none" : fmt::format("{} ms", spec.getLifetimeMs());
  });
  if (before.getMaster().isBatch()) {
    compare("max memory", [](auto spec) {
      const int64_t mib = MemoryRange::of(spec).maxMib;
      return mib == 0 ? "none" : memoryText(mib);
    });
    compare("max running", [](auto spec) { return spec.getMaster().getBatch().getMaxRunning(); });
    compare("retries", [](auto spec) { return spec.getMaster().getBatch().getRetries(); });
  }
  return fmt::format("{}", fmt::join(changes, "; "));
}

// A new memory replaces the whole range.
int64_t maxMemoryAfterUpdate(const Cluster& cluster, const App& app, const Needs& needs,
                             wire::UpdateApp::Reader wanted) {
  const int64_t formerMib = MemoryRange::of(*app.spec).maxMib;
  const bool isGiven = wanted.getMaxMemoryMib() != 0 || wanted.getSize().getMemoryMib() != 0;
  const int64_t maxMib = isGiven ? wanted.getMaxMemoryMib() : formerMib;
  return maxMib == formerMib && needs.size == Resources::from(app.spec->getSize())
             ? maxMib
             : admitMaxMemory(cluster, app, needs, maxMib);
}

Owned<wire::AppSpec> specAfterUpdate(const Cluster& cluster, const App& app,
                                     wire::UpdateApp::Reader wanted) {
  const Needs former = Needs::from(*app.spec);
  Needs needs = needsAfterUpdate(former, wanted);
  const bool isLimitAlone = needs.size == former.size && wanted.getMaxMemoryMib() == 0 &&
                            wanted.getMaxRunning() < 0 && wanted.getRetries() < 0;
  if (!isLimitAlone || (app.kind == MasterKind::UNMANAGED && wanted.getTimeLimitMs() >= 0)) {
    requireBatch(app);
  }
  if (needs != former) {
    needs = admitAgain(cluster, app, std::move(needs));
    requireWholeCoresIfPinned(app.spec->getCommand(), needs.size.milliCores);
  }
  if (needs.timeLimitMs != former.timeLimitMs && needs.timeLimitMs > 0) {
    requireSoundWarning(app.spec->getCommand(), needs.timeLimitMs);
  }
  return app.spec.with([&](wire::AppSpec::Builder out) {
    needs.write(out);
    out.setLifetimeMs(lifetimeAfterUpdate(cluster, app, wanted));
    if (needs.timeLimitMs != former.timeLimitMs) {
      out.setSkipsDefaultTimeLimit(needs.timeLimitMs == 0);  // For its reruns.
    }
    if (wanted.getMaxRunning() >= 0) {
      out.getMaster().getBatch().setMaxRunning(
          std::min<int64_t>(wanted.getMaxRunning(), UINT32_MAX));
    }
    if (wanted.getRetries() >= 0) {
      out.getMaster().getBatch().setRetries(std::min<int64_t>(wanted.getRetries(), UINT32_MAX));
    }
    if (out.getMaster().isBatch()) {
      out.getMaster().getBatch().setMaxMemoryMib(maxMemoryAfterUpdate(cluster, app, needs, wanted));
      requireSoundTaskLimits(out.asReader());
    }
  });
}

void updateSpec(const Request& request, wire::UpdateApp::Reader wanted) {
  const App& app = request.administeredApp(wanted.getApp());
  request.cluster.requireWritable();
  if (app.outcome && wanted.getExpiresAt() != 0) {
    request.answer(app);  // It has ended by that time, as was wanted.
    return;
  }
  if (app.outcome) {
    throw Error("application {0} has ended, so it cannot be changed; see 'heddle rerun {0}'",
                app.id.number);
  }
  const auto spec = specAfterUpdate(request.cluster, app, wanted);
  const bool hasNewLimit =
      spec->getCommand().getTimeLimitMs() != app.spec->getCommand().getTimeLimitMs();
  if (hasNewLimit) {
    request.lifecycles.timeLimits.requireChangeable(app);
  }
  if (const std::string changes = describeUpdate(*app.spec, *spec); !changes.empty()) {
    request.audit("update", app.id.text(), changes);
    request.lifecycles.apps.changeSpec(app, spec);
  }
  if (hasNewLimit) {
    request.lifecycles.timeLimits.apply(app);
  }
  request.answer(app);
}

void addCancelled(const Request& request, const App& app, const TaskNumbers& tasks) {
  const auto batch = app.spec->getMaster().getBatch();
  if (app.spec->getConstraints().getGang()) {
    throw Error(
        "application {0} is a gang, whose tasks run only together; stop them all with 'heddle kill "
        "{0}'",
        app.id.number);
  }
  const TaskNumbers all = TaskNumbers::of(batch);
  if (const auto stray = tasks.firstNotIn(all)) {
    throw Error("application {} has no task {}, so none was cancelled; its tasks are {:.100}",
                app.id.number, *stray, all.text());
  }
  const TaskNumbers earlier = TaskNumbers::from(batch.getCancelled());
  if (!tasks.firstNotIn(earlier)) {
    return;
  }
  const TaskNumbers cancelled = earlier.unitedWith(tasks);
  request.audit("cancel", app.id.text(), clipped("tasks " + tasks.text()));
  request.lifecycles.apps.changeSpec(app, app.spec.with([&](wire::AppSpec::Builder out) {
    cancelled.write(out.getMaster().getBatch().initCancelled(cancelled.rangeCount()));
  }));
  // It has no master yet to see that nothing is left.
  if (!app.prerequisites->met() && cancelled.size() == all.size()) {
    request.lifecycles.apps.decide(app, app.tasks.verdict());
  }
}

void cancelBatchTasks(const Request& request, wire::CancelTasks::Reader wanted) {
  const App& app = steeredBatch(request, wanted.getApp());
  const bool alreadyEnded = static_cast<bool>(app.outcome);
  if (!alreadyEnded) {
    addCancelled(request, app, TaskNumbers::from(wanted.getTasks()));
  }
  request.answer([&](Draft out) {
    app.write(out.initApp(), request.cluster.clock().now());
    out.getApp().setAlreadyEnded(alreadyEnded);
  });
}

}  // namespace

void serveSteeringCommand(const Request& request) {
  const Received message = request.message;
  switch (kindIn<SteeringCommand>(message)) {
    case SteeringCommand::HOLD_APP: holdBatch(request, message.getHoldApp()); break;
    case SteeringCommand::UPDATE_APP: updateSpec(request, message.getUpdateApp()); break;
    case SteeringCommand::CANCEL_TASKS: cancelBatchTasks(request, message.getCancelTasks()); break;
  }
}

}  // namespace heddle::manager
