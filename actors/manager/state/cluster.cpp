#include "actors/manager/state/cluster.hpp"

#include "actors/model/error.hpp"

namespace heddle::manager {

Cluster::Cluster(Context& context, Exchange& exchange, Journal& journal, Settings settings,
                 const Snapshot& snapshot)
    : journal_(journal),
      settings_(std::move(settings)),
      outbox_(context, exchange),
      clock_(context, journal, snapshot.lastKnownTime),
      configuration_(journal, clock_, outbox_, settings_, snapshot) {
  for (const auto& record : snapshot.records) {
    load(*record);
  }
  usage_.resume();
  if (appIds_.clusterTime() == 0 && writeError().empty()) {
    appIds_.beginCluster();
  }
}

void Cluster::load(wire::Record::Reader record) {
  if (record.isCluster()) {
    appIds_.load(record.getCluster());
  } else if (record.isReservedId()) {
    appIds_.load(record.getReservedId());
  } else if (record.isPastUse()) {
    pastUse_.load(record.getPastUse());
  } else if (record.isPreempted()) {
    preemptions_.load(record.getPreempted());
  } else if (record.isNode()) {
    nodes_.load(record.getNode());
  } else if (record.isCredential()) {
    credentials_.load(record.getCredential());
  } else if (!record.isReload() && !calendar_.load(record) && !apps_.load(record) &&
             !usage_.load(record)) {
    throw Error("the store holds a record that belongs to nothing; see 'heddle admin inspect'");
  }
}

void Cluster::requireWritable() const {
  if (!writeError().empty()) {
    throw Error(ErrorCode::kStoreFailed, "{}", writeError());
  }
}

void Cluster::requireRoomInStore() const {
  if (!storeProblem().empty()) {
    throw Error(ErrorCode::kStoreFailed, "{}", storeProblem());
  }
}

void Cluster::summarise(wire::Overview::Builder out) const {
  out.setStartedAt(startedAt_);
  apps_.summarise(out);
  nodes_.census().summarise(out);
  containers_.summarise(out);
  preemptions_.summarise(out);
  journal_.commits().write(out.initCommits());
}

}  // namespace heddle::manager
