#include "actors/manager/state/cluster.hpp"

#include "actors/model/error.hpp"
#include "actors/model/store_keys.hpp"
#include "actors/model/text.hpp"

namespace heddle::manager {

Owned<wire::Config> configInForce(const Settings& settings, const Snapshot& snapshot) {
  const auto reload = std::ranges::find_if(snapshot.records,
                                           [](const Record& record) { return record->isReload(); });
  const bool reloaded =
      reload != snapshot.records.end() && (*reload)->getReload().getAt() > settings.configTime;
  return reloaded ? Owned<wire::Config>((*reload)->getReload().getConfig()) : settings.config;
}

Cluster::Cluster(Context& actorContext, Exchange& actorExchange, Settings managerSettings,
                 const Snapshot& snapshot)
    : context(actorContext),
      exchange(actorExchange),
      settings(std::move(managerSettings)),
      epoch(snapshot.epoch),
      writeError(snapshot.writeError),
      journal(actorContext, snapshot.epoch),
      config(configInForce(settings, snapshot)),
      policy(config->getPolicy()),
      clock(actorContext.now(), snapshot.lastKnownTime),
      totals{.startedAt = actorContext.now()} {
  App* latest = nullptr;
  for (const Record& record : snapshot.records) {
    load(*record, latest);
  }
  if (clusterTime == 0 && writeError.empty()) {
    clusterTime = context.now();
    writeCounters();
  }
}

// An application's spec and open tasks follow its own record.
void Cluster::load(wire::Record::Reader record, App*& latest) {
  if (record.isCluster()) {
    clusterTime = record.getCluster().getClusterTime();
    lastApp = record.getCluster().getLastApp();
  } else if (record.isNode()) {
    Node& node = addNode(view(record.getNode().getSpec().getName()));
    node.spec = Owned<wire::NodeSpec>(record.getNode().getSpec());
    node.state = record.getNode().getState();
    if (record.getNode().hasDrain()) {
      node.setDrain(Owned<wire::Drain>(record.getNode().getDrain()), time().certain);
    }
    advance(kNodeTransitions, node.state, NodeEvent::kWentQuiet);
  } else if (record.isCredential()) {
    credentials.emplace(str(record.getCredential().getHolder().getSerial()),
                        Listing(record.getCredential()));
  } else if (record.isReservedId()) {
    reservedIds.emplace(record.getReservedId().getNumber(), record.getReservedId());
  } else if (record.isApp()) {
    App app = App::from(record.getApp());
    app.version = uint64_t{epoch} << ContainerId::kSequenceBits;
    latest = &apps.emplace(app.id.number, std::move(app)).first->second;
  } else if (record.isSpec() && latest != nullptr) {
    latest->spec = Owned<wire::AppSpec>(record.getSpec());
  } else if (record.isTask() && latest != nullptr) {
    latest->tasks.setOpen(record.getTask());
  } else if (!record.isReload()) {
    throw Error("the store holds a record that belongs to nothing; see 'heddle admin inspect'");
  }
}

App* Cluster::findApp(const AppId& id) {
  const auto found = apps.find(id.number);
  return found != apps.end() && found->second.id == id ? &found->second : nullptr;
}

Node* Cluster::findNode(std::string_view name) {
  const auto found = nodeIndex_.find(absl::string_view(name.data(), name.size()));
  return found == nodeIndex_.end() ? nullptr : found->second;
}

Node& Cluster::addNode(std::string_view name) {
  auto& [key, node] = *nodes.try_emplace(std::string(name)).first;
  nodeIndex_.emplace(key, &node);
  return node;
}

App& Cluster::lookUp(const AppId& id) {
  const auto found = apps.find(id.number);
  const uint64_t time = id.clusterTime;
  if (found != apps.end() &&
      (time == 0 || time == found->second.id.clusterTime || time == found->second.submittedIn)) {
    return found->second;
  }
  const bool pruned = found == apps.end() && id.number > 0 && id.number <= lastApp &&
                      (time == 0 || time == clusterTime);
  if (pruned && reservedIds.contains(id.number)) {
    throw NotFound("application {} has yet to be submitted", id.number);
  }
  if (pruned) {
    throw NotFound("application {} finished too long ago; its history has been pruned", id.number);
  }
  throw NotFound("there is no application {}; 'heddle apps' lists them", id.text());
}

Node& Cluster::lookUpNode(std::string_view name) {
  if (Node* node = findNode(name)) {
    return *node;
  }
  std::vector<std::string_view> known;
  known.reserve(nodes.size());
  for (const auto& entry : nodes) {
    known.emplace_back(entry.first);
  }
  throw NotFound("there is no node named '{}'{}", name, suggestion(name, known));
}

void Cluster::ask(const App& app, wire::Ask::Reader wanted) {
  exchange.send(Address::kScheduler, [&](Draft out) {
    app.id.write(out.initAppAsk().initApp());
    out.getAppAsk().setAsk(wanted);
  });
}

void Cluster::avoid(const App& app, capnp::List<capnp::Text>::Reader places) {
  exchange.send(Address::kScheduler, [&](Draft out) {
    app.id.write(out.initAppAvoids().initApp());
    out.getAppAvoids().setPlaces(places);
  });
}

void Cluster::touch(App& app) {
  app.version = std::max(app.version, uint64_t{epoch} << ContainerId::kSequenceBits) + 1;
  changedApps.insert(app.id.number);
}

void Cluster::save(App& app) {
  touch(app);
  unsavedApps.insert(app.id.number);
}

void Cluster::writeUnsaved() {
  for (const uint32_t number : std::exchange(unsavedApps, {})) {
    if (const auto found = apps.find(number); found != apps.end()) {
      journal.put(keys::app(number),
                  [&](auto out) { found->second.write(out.initApp(), context.now()); });
    }
  }
}

void Cluster::writeCounters() {
  journal.put(keys::kCluster, [&](auto out) {
    auto record = out.initCluster();
    record.setClusterTime(clusterTime);
    record.setLastApp(lastApp);
  });
}

void Cluster::audit(Who who, const char* event, const std::string& subject,
                    const std::string& detail) {
  exchange.send(Address::kProcesses,
                [&](Draft out) { out.setAudit(*auditEvent(who, event, subject, detail)); });
}

}  // namespace heddle::manager
