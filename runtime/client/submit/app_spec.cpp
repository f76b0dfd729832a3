#include "runtime/client/submit/app_spec.hpp"

#include "actors/model/command.hpp"
#include "actors/model/ids.hpp"
#include "actors/model/owned.hpp"
#include "actors/model/resources.hpp"
#include "actors/model/task_numbers.hpp"

namespace heddle {
namespace {

void writeConstraints(const Submission::Constraints& constraints, wire::Constraints::Builder out) {
  out.setLabel(constraints.label);
  copyInto(out.initHosts(constraints.hosts.size()), constraints.hosts);
  copyInto(out.initRacks(constraints.racks.size()), constraints.racks);
  copyInto(out.initAvoid(constraints.avoid.size()), constraints.avoid);
  out.setStrict(constraints.strict);
  out.setGang(constraints.gang);
  if (!constraints.group.name.empty()) {
    constraints.group.write(out.initGroup());
  }
}

void writeBatch(const Submission::Batch& batch, wire::BatchSpec::Builder out) {
  out.setFirstTask(batch.firstTask);
  out.setTasks(batch.tasks);
  if (!batch.numbers.empty()) {
    TaskNumbers::parse(batch.numbers).write(out);
  }
  out.setRetries(batch.retries);
  out.setMaxRunning(batch.maxRunning);
  out.setEachLine(!batch.lines.empty());
  if (!batch.inputName.empty()) {
    out.setInputName(batch.inputName);
  }
  if (!batch.columns.empty()) {
    copyInto(out.initColumns(batch.columns.size()), batch.columns);
  }
}

void writeAppIds(const std::vector<AppId>& ids, capnp::List<wire::AppId>::Builder out) {
  for (unsigned index = 0; index < out.size(); ++index) {
    ids[index].write(out[index]);
  }
}

}  // namespace

void writeAppSpec(const Submission& submission, wire::AppSpec::Builder out) {
  out.setName(submission.name);
  out.setQueue(submission.queue);
  out.setPriority(submission.priority);
  out.setMaxAttempts(submission.maxAttempts);
  out.setKeepContainers(submission.keepContainers);
  submission.command.write(out.initCommand());
  if (!submission.files.empty()) {
    out.getCommand().setDirectory("");  // It starts in the private folder that holds them.
  }
  submission.size.write(out.initSize());
  writeConstraints(submission.constraints, out.initConstraints());
  writeAppIds(submission.after, out.initAfter(submission.after.size()));
  writeAppIds(submission.afterAny, out.initAfterAny(submission.afterAny.size()));
  writeAppIds(submission.afterFailure, out.initAfterFailure(submission.afterFailure.size()));
  if (submission.begin) {
    const auto sinceEpoch = submission.begin->time_since_epoch();
    out.setBeginAt(
        std::max<int64_t>(0, std::chrono::ceil<std::chrono::milliseconds>(sinceEpoch).count()));
  }
  switch (submission.master) {
    case wire::MasterKind::BATCH: writeBatch(submission.batch, out.getMaster().initBatch()); break;
    case wire::MasterKind::MANAGED: out.getMaster().setManaged(); break;
    case wire::MasterKind::UNMANAGED: out.getMaster().setUnmanaged(); break;
  }
}

}  // namespace heddle
