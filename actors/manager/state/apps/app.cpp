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

StoredApp StoredApp::from(wire::AppRecord::Reader record) {
  const auto report = record.getReport();
  StoredApp app;
  app.id = AppId::from(report.getId());
  app.submittedIn = record.getSubmittedIn();
  app.submitKey = str(record.getSubmitKey());
  app.name = str(report.getName());
  app.user = str(report.getUser());
  app.queue = str(report.getQueue());
  app.formerQueues.reserve(record.getFormerQueues().size());
  for (const auto stay : record.getFormerQueues()) {
    app.formerQueues.push_back({str(stay.getQueue()), stay.getUntil()});
  }
  app.kind = report.getKind();
  app.state = report.getState();
  app.type = str(report.getType());
  if (report.hasSettingNames()) {
    app.settingNames = Owned<wire::SettingNames>(report.getSettingNames());
  }
  app.label = str(report.getLabel());
  app.workerLabel = str(report.getWorkerLabel());
  if (record.hasAccess()) {
    app.access = Owned<wire::AppAccess>(record.getAccess());
  }
  app.tags = strings(report.getTags());
  app.rerunOf = report.getRerunOf();
  app.series = report.getSeries();
  app.images = ImageDigests(report.getImages());
  app.hasTerminal = report.getHasTerminal();
  app.priority = report.getPriority();
  app.passesUsers = report.getPassesUsers();
  if (report.hasContact()) {
    app.contact = Owned<wire::Contact>(report.getContact());
  }
  app.preempted = report.getPreempted();
  if (report.hasLostToPreemption()) {
    app.lostToPreemption.edit() = PreemptionLoss(report.getLostToPreemption());
  }
  app.consumedByEnded = {record.getConsumedByEnded().getCoreSeconds(),
                         record.getConsumedByEnded().getMibSeconds()};
  app.submittedAt = report.getSubmittedAt();
  app.startedAt = report.getStartedAt();
  app.finishedAt = report.getFinishedAt();
  if (report.hasOutcome()) {
    app.outcome = Outcome(report.getOutcome());
  }
  for (const auto attempt : report.getAttempts()) {
    app.attempts.push_back(readAttempt(attempt));
  }
  for (const uint32_t number : record.getAwaited()) {
    app.prerequisites.edit().awaited.insert(number);
  }
  if (report.getBeginAt() != 0) {
    app.prerequisites.edit().beginAt = report.getBeginAt();
  }
  app.failedAttempts = record.getFailedAttempts();
  app.failedAt.reserve(record.getFailedAt().size());
  for (const uint64_t time : record.getFailedAt()) {
    app.failedAt.push_back(time);
  }
  app.expiresAt = report.getExpiresAt();
  app.containersEnded = record.getContainersEnded();
  app.tasks = TaskTable(record);
  app.sizing = SizeFigures(report.getSizing());
  app.keepsInput = record.getKeepsInput();
  app.keptInputBytes = record.getKeptInputBytes();
  return app;
}

void App::write(wire::AppRecord::Builder out, uint64_t now) const {
  write(out.initReport(), now);
  out.getReport().disownPage();  // The next manager may have another address.
  images.write(out.getReport());
  consumedByEnded.write(out.initConsumedByEnded());
  if (!formerQueues.empty()) {
    auto stays = out.initFormerQueues(formerQueues.size());
    for (unsigned index = 0; index < stays.size(); ++index) {
      stays[index].setQueue(formerQueues[index].queue);
      stays[index].setUntil(formerQueues[index].until);
    }
  }
  if (access) {
    out.setAccess(*access);
  }
  out.setSubmittedIn(submittedIn);
  out.setSubmitKey(submitKey);
  const std::vector<uint32_t> numbers(prerequisites->awaited.begin(), prerequisites->awaited.end());
  out.setAwaited(kj::arrayPtr(numbers.data(), numbers.size()));
  out.setFailedAttempts(failedAttempts);
  if (!failedAt.empty()) {
    out.setFailedAt(kj::arrayPtr(failedAt.data(), failedAt.size()));
  }
  out.setContainersEnded(containersEnded);
  out.setKeepsInput(keepsInput);
  out.setKeptInputBytes(keptInputBytes);
  out.setIndexedResults(tasks.indexedResults());
  tasks.writeFirstFailure(out);
  tasks.writePassedOver(out);
}

void App::write(wire::AppReport::Builder out, uint64_t now) const {
  id.write(out.initId());
  out.setName(name);
  out.setUser(user);
  out.setQueue(queue);
  out.setKind(kind);
  out.setState(state);
  out.setType(type);
  if (settingNames) {
    out.setSettingNames(*settingNames);
  }
  out.setLabel(label);
  if (!workerLabel.empty()) {
    out.setWorkerLabel(workerLabel);
  }
  copyInto(out.initTags(tags.size()), tags);
  out.setRerunOf(rerunOf);
  out.setSeries(series);
  out.setHasTerminal(hasTerminal);
  out.setPriority(priority);
  out.setPassesUsers(passesUsers);
  out.setOnHold(onHold());
  if (contact) {
    out.setContact(*contact);
  }
  if (contact->hasLink() && kind == wire::MasterKind::MANAGED && !httpUrl.empty()) {
    out.setPage(std::string(httpUrl) + "/proxy/" + id.text() + "/");
  }
  out.setPreempted(preempted);
  lostToPreemption->write(out);
  containers->footprint.used().write(out.initUsed());
  containers->footprint.consumed(consumedByEnded, now).write(out.initConsumed());
  out.setSubmittedAt(submittedAt);
  out.setBeginAt(prerequisites->beginAt);
  out.setExpiresAt(expiresAt);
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
  out.setContainers(containers->ids.size());
  out.setAwaitingReader(containers->awaitingReader.size());
  out.setVersion(version);
  if (!containers->stuck.empty()) {
    out.setWarning(containers->stuck.begin()->second);
  }
  tasks.writeCounts(out);
  sizing.write(out);
}

}  // namespace heddle::manager
