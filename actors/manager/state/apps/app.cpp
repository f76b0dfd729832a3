#include "actors/manager/state/apps/app.hpp"

#include "actors/model/text.hpp"

namespace heddle::manager {
namespace {

Attempt readAttempt(wire::Attempt::Reader in) {
  return {in.getNumber(),
          in.getState(),
          in.getStartedAt(),
          in.getFinishedAt(),
          in.hasMaster() ? Report(in.getMaster()) : Report(),
          str(in.getDiagnostics())};
}

void writeAttempt(const Attempt& attempt, wire::Attempt::Builder out) {
  out.setNumber(attempt.number);
  out.setState(attempt.state);
  out.setStartedAt(attempt.startedAt);
  out.setFinishedAt(attempt.finishedAt);
  if (attempt.master) {
    out.setMaster(*attempt.master);
  }
  out.setDiagnostics(clipped(attempt.diagnostics));
}

}  // namespace

Outcome outcome(AppState state, int exitCode, const std::string& diagnostics) {
  return Outcome::build([&](auto out) {
    out.setState(state);
    out.setExitCode(exitCode);
    out.setDiagnostics(clipped(diagnostics));
  });
}

void Tasks::setOpen(wire::Task::Reader task) {
  close(task.getIndex());
  open.emplace(task.getIndex(), Packed(Owned<wire::Task>(task)));
  running += task.getState() == wire::TaskState::RUNNING ? 1 : 0;
}

void Tasks::close(uint32_t index) {
  if (const auto entry = open.extract(index)) {
    running -= entry.mapped().unpacked()->getState() == wire::TaskState::RUNNING ? 1 : 0;
  }
}

App App::from(wire::AppRecord::Reader record) {
  const auto report = record.getReport();
  App app;
  app.id = AppId::from(report.getId());
  app.submittedIn = record.getSubmittedIn();
  app.submitKey = str(record.getSubmitKey());
  app.name = str(report.getName());
  app.user = str(report.getUser());
  app.queue = str(report.getQueue());
  app.kind = report.getKind();
  app.state = report.getState();
  app.type = str(report.getType());
  app.label = str(report.getLabel());
  app.tags = strings(report.getTags());
  app.priority = report.getPriority();
  if (report.hasContact()) {
    app.contact = Owned<wire::Contact>(report.getContact());
  }
  app.preempted = report.getPreempted();
  app.footprint.loadEnded(record.getConsumedByEnded());
  app.submittedAt = report.getSubmittedAt();
  app.startedAt = report.getStartedAt();
  app.finishedAt = report.getFinishedAt();
  app.progress = report.getProgress();
  if (report.hasOutcome()) {
    app.outcome = Outcome(report.getOutcome());
  }
  for (const auto attempt : report.getAttempts()) {
    app.attempts.push_back(readAttempt(attempt));
  }
  for (const uint32_t number : record.getAwaited()) {
    app.awaited.insert(number);
  }
  app.failedAttempts = record.getFailedAttempts();
  app.containersEnded = record.getContainersEnded();
  const auto tasks = report.getTasks();
  app.tasks.first = tasks.getFirst();
  app.tasks.total = tasks.getTotal();
  app.tasks.retries = tasks.getRetries();
  app.tasks.succeeded = tasks.getSucceeded();
  app.tasks.failed = tasks.getFailed();
  app.tasks.stopped = tasks.getStopped();
  if (record.hasFirstFailure()) {
    app.tasks.firstFailure = Outcome(record.getFirstFailure());
  }
  return app;
}

void App::startWork(uint64_t now) {
  advance(kAppTransitions, state, AppEvent::kWorkStarted);
  startedAt = startedAt == 0 ? now : startedAt;
}

float App::fractionDone() const {
  return kind == MasterKind::BATCH
             ? static_cast<float>(tasks.succeeded + tasks.failed) / static_cast<float>(tasks.total)
             : progress;
}

void App::write(wire::AppRecord::Builder out, uint64_t now) const {
  write(out.initReport(), now);
  footprint.writeEnded(out.initConsumedByEnded());
  out.setSubmittedIn(submittedIn);
  out.setSubmitKey(submitKey);
  const std::vector<uint32_t> numbers(awaited.begin(), awaited.end());
  out.setAwaited(kj::arrayPtr(numbers.data(), numbers.size()));
  out.setFailedAttempts(failedAttempts);
  out.setContainersEnded(containersEnded);
  if (tasks.firstFailure) {
    out.setFirstFailure(*tasks.firstFailure);
  }
}

void App::write(wire::AppReport::Builder out, uint64_t now) const {
  id.write(out.initId());
  out.setName(name);
  out.setUser(user);
  out.setQueue(queue);
  out.setKind(kind);
  out.setState(state);
  out.setType(type);
  out.setLabel(label);
  copyInto(out.initTags(tags.size()), tags);
  out.setPriority(priority);
  if (contact) {
    out.setContact(*contact);
  }
  out.setPreempted(preempted);
  footprint.write(out, now);
  out.setSubmittedAt(submittedAt);
  out.setStartedAt(startedAt);
  out.setFinishedAt(finishedAt);
  if (outcome) {
    out.setOutcome(*outcome);
  }
  auto list = out.initAttempts(attempts.size());
  for (unsigned index = 0; index < attempts.size(); ++index) {
    writeAttempt(attempts[index], list[index]);
  }
  out.setProgress(fractionDone());
  out.setContainers(containers.size());
  out.setAwaitingReader(awaitingReader.size());
  out.setVersion(version);
  if (!stuck.empty()) {
    out.setWarning(stuck.begin()->second);
  }
  auto counts = out.initTasks();
  counts.setFirst(tasks.first);
  counts.setTotal(tasks.total);
  counts.setRetries(tasks.retries);
  counts.setRunning(tasks.running);
  counts.setSucceeded(tasks.succeeded);
  counts.setFailed(tasks.failed);
  counts.setStopped(tasks.stopped);
}

}  // namespace heddle::manager
