#include "runtime/replay/admission.hpp"

#include "actors/model/error.hpp"

namespace heddle::replay {
namespace {

// A trace does not say who may submit where, so everyone may.
Owned<wire::Identity> submitterOf(const Job& job) {
  return Owned<wire::Identity>::build([&](auto out) {
    out.setName(job.user);
    out.setAdmin(true);
    copyInto(out.initGroups(job.groups.size()), job.groups);
  });
}

}  // namespace

Admission::Admission(const Policy& policy, const std::vector<Machine>& nodes, Notes& notes)
    : policy_(policy), notes_(notes) {
  Resources all;
  for (const Machine& node : nodes) {
    ++partitions_[node.label].sizes[node.size];
    partitions_[node.label].total += node.size;
    all += node.size;
    if (partitions_.size() > limits::kLabels + 1 || all.named.size() > limits::kResourceKinds) {
      throw Error("nodes have at most {} labels and {} kinds of named resource; use fewer",
                  limits::kLabels, limits::kResourceKinds);
    }
  }
}

Admitted Admission::admit(const Job& job) {
  const auto who = submitterOf(job);
  Admitted admitted;
  bool strayed = false;
  try {
    admitted.queue = routeSubmission(policy_, *who, job.queue);
  } catch (const Error& unknown) {
    // The queue may be one that the configuration on trial does away with.
    try {
      admitted.queue = routeSubmission(policy_, *who, "");
      strayed = true;
    } catch (const Error&) {
      throw unknown;
    }
  }
  requireOpenTo(policy_, *who, admitted.queue);
  counts_.requireRoomInCluster(policy_);
  counts_.requireRoomInQueue(policy_, admitted.queue, job.user);
  admitted.label = Policy::labelFor(*policy_.queue(admitted.queue), job.label);
  for (const Batch& batch : job.batches) {
    admitted.asks.push_back(askFor(batch, admitted));
  }
  if (job.master) {
    admitted.asks.push_back(
        askFor({*job.master}, admitted).with([](auto out) { out.setForMaster(true); }));
  }
  if (strayed) {
    notes_.add(
        fmt::format("went to '{}', since there is no leaf queue '{}'", admitted.queue, job.queue),
        "job");
  }
  counts_.add(admitted.queue, job.user, 1);
  return admitted;
}

Owned<wire::Ask> Admission::askFor(const Batch& batch, const Admitted& admitted) const {
  const auto partition = partitions_.find(admitted.label);
  if (partition == partitions_.end()) {
    throw admitted.label.empty() ? Error("every node has a label, and it names none")
                                 : Error("no node has the label '{}'", admitted.label);
  }
  Resources size = withDefaults(batch.size, partition->second.sizes.begin()->first);
  for (const auto& [capacity, count] : partition->second.sizes) {
    size = std::min(size, withDefaults(batch.size, capacity));
  }
  size = policy_.normalise(*policy_.queue(admitted.queue), size);
  const int64_t atOnce = batch.gang ? batch.count() : 1;
  int64_t room = 0;
  for (const auto& [capacity, count] : partition->second.sizes) {
    room += count * policy_.counted(size).timesIn(capacity);
  }
  if (room == 0) {
    throw Error("no node is large enough for {}", size.text());
  }
  if (const int64_t most = std::min<int64_t>(room, limits::kGangSize); atOnce > most) {
    throw Error("a gang can have at most {} tasks of {} here", most, size.text());
  }
  policy_.requireWithinMax(admitted.queue, admitted.label, size.times(atOnce),
                           partition->second.total);
  return Owned<wire::Ask>::build([&](wire::Ask::Builder out) {
    out.setPriority(batch.priority);
    out.setRequestId(admitted.asks.size());
    size.write(out.initSize());
    out.setLabel(admitted.label);
    out.setTimeLimitMs(batch.timeLimit);
    out.setGang(batch.gang);
    if (batch.group) {
      out.setGroup(*batch.group);
    }
  });
}

}  // namespace heddle::replay
