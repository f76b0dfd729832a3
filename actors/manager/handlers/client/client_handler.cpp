#include "actors/manager/handlers/client/client_handler.hpp"

#include "actors/manager/handlers/client/app_search.hpp"
#include "actors/model/error.hpp"
#include "actors/model/store_keys.hpp"
#include "actors/model/text.hpp"

namespace heddle::manager {
namespace {

constexpr size_t kMostReadsWaiting = 16;

template <class Wire, class Iterator, class Describe>
std::vector<Owned<Wire>> page(Iterator row, Iterator end, const Describe& describe) {
  std::vector<Owned<Wire>> items;
  for (size_t bytes = 0;
       row != end && items.size() < limits::kPageItems && bytes < limits::kPageBytes; ++row) {
    bytes += items.emplace_back(describe(*row)).bytes().size();
  }
  return items;
}

template <class Wire, class Table, class Key, class... Extra>
std::vector<Owned<Wire>> pageAfter(const Table& table, const Key& after, Extra... extra) {
  return page<Wire>(table.upper_bound(after), table.end(), [&](const auto& row) {
    return Owned<Wire>::build([&](auto out) { row.second.write(out, extra...); });
  });
}

}  // namespace

template <class Key>
void ClientHandler::Waiters<Key>::add(const Key& key, Caller caller) {
  remove(caller.address);
  calls[key][caller.address] = caller.call;
  keys[caller.address] = key;
}

template <class Key>
void ClientHandler::Waiters<Key>::remove(Address address) {
  if (const auto entry = keys.extract(address)) {
    const auto waiting = calls.find(entry.mapped());
    waiting->second.erase(address);
    if (waiting->second.empty()) {
      calls.erase(waiting);
    }
  }
}

template <class Key>
std::vector<ClientHandler::Caller> ClientHandler::Waiters<Key>::take(const Key& key) {
  std::vector<Caller> callers;
  if (const auto entry = calls.extract(key)) {
    for (const auto& [address, call] : entry.mapped()) {
      callers.push_back({address, call});
      keys.erase(address);
    }
  }
  return callers;
}

bool ClientHandler::receive(Address from, wire::Identity::Reader who, Received message) {
  if (message.isClosed()) {
    appWaiters_.remove(from);
    nodeWaiters_.remove(from);
    drainWaiters_.remove(from);
    return false;
  }
  const Caller caller{from, message.getCall()};
  try {
    if (who.getRole() == wire::Role::JOINER) {
      return join(caller, who, message);
    }
    return manageTokens(caller, who, message) || query(caller, who, message) ||
           command(caller, who, message);
  } catch (const Error& error) {
    cluster_.audit(who, "refuse", kindOf(message), error.what());
    if (message.isSubmit()) {
      dropUploads(who, message.getSubmit());
    }
    cluster_.exchange.send(from, refusal(caller.call, error));
    return true;
  }
}

bool ClientHandler::query(Caller caller, wire::Identity::Reader who, Received request) {
  switch (request.which()) {
    case wire::Message::GET_INFO: describeCluster(caller, who); return true;
    case wire::Message::LIST_APPS: listApps(caller, request.getListApps()); return true;
    case wire::Message::FIND_APPS:
      answer(caller,
             [&](Draft out) { findApps(cluster_, request.getFindApps(), out.initFoundApps()); });
      return true;
    case wire::Message::GET_OVERVIEW: giveOverview(caller); return true;
    case wire::Message::GET_CONFIG:
      requireAdmin(who);
      answer(caller, [&](Draft out) { out.setConfig(*cluster_.config); });
      return true;
    case wire::Message::LIST_NODES: listNodes(caller, view(request.getListNodes())); return true;
    case wire::Message::LIST_TASKS:
      listTasks(caller, lookUpOwn(request.getListTasks().getApp(), who), request.getListTasks());
      return true;
    case wire::Message::LIST_CONTAINERS:
      listContainers(caller, lookUpOwn(request.getListContainers().getApp(), who),
                     request.getListContainers());
      return true;
    case wire::Message::LIST_CREDENTIALS:
      requireAdmin(who);
      listCredentials(caller, str(request.getListCredentials()));
      return true;
    case wire::Message::WHY: explain(caller, lookUp(request.getWhy())); return true;
    case wire::Message::DRY_RUN: dryRun(caller, who, request.getDryRun()); return true;
    case wire::Message::LIST_QUEUES:
      askScheduler(caller, [](Draft out) { out.setListQueues(); });
      return true;
    case wire::Message::WATCH_APP: {
      const App& app = lookUp(request.getWatchApp().getApp());
      if (app.version == request.getWatchApp().getSeenVersion() && !app.finished()) {
        appWaiters_.add(app.id.number, caller);
      } else {
        answer(caller, app);
      }
      return true;
    }
    case wire::Message::AWAIT_NODE: {
      const Node* node = cluster_.findNode(view(request.getAwaitNode()));
      if (node != nullptr && node->state == NodeState::RUNNING) {
        answer(caller, [](Draft out) { out.setDone(); });
      } else {
        requireWritable();
        nodeWaiters_.add(clipped(view(request.getAwaitNode())), caller);
      }
      return true;
    }
    default: return false;
  }
}

bool ClientHandler::command(Caller caller, wire::Identity::Reader who, Received request) {
  if (!request.isHeartbeat()) {
    requireFullAccess(who);
  }
  switch (request.which()) {
    case wire::Message::PRIORITISE: prioritise(caller, who, request.getPrioritise()); return true;
    case wire::Message::RESERVE_APP: {
      requireWritable();
      const AppId id = applications_.reserve(str(who.getName()));
      answer(caller, [&](Draft out) { id.write(out.initReservedApp()); });
      return true;
    }
    case wire::Message::SUBMIT: submit(caller, who, request.getSubmit()); return true;
    case wire::Message::MOVE: move(caller, who, request.getMove()); return true;
    case wire::Message::KILL: kill(caller, who, request.getKill()); return true;
    case wire::Message::RENEW_CREDENTIAL:
      if (!who.hasSerial() || who.getUse() != wire::Identity::Use::PLAIN) {
        throw Error("only a credential from 'heddle admin issue' can be renewed");
      }
      answer(caller, credentials_.renew(who));
      return true;
    default: return administer(caller, who, request);
  }
}

bool ClientHandler::join(Caller caller, Who who, Received request) {
  if (request.isJoinNode()) {
    requireWritable();
    answer(caller, credentials_.join(who, request.getJoinNode()));
  } else if (!request.isHeartbeat()) {
    throw Error("a join token can only enrol a node");
  }
  return request.isJoinNode();
}

App& ClientHandler::lookUpOwn(wire::AppId::Reader id, wire::Identity::Reader who) {
  App& app = lookUp(id);
  requireFullAccess(who);
  if (!who.getAdmin() && view(who.getName()) != app.user) {
    throw Forbidden("{} belongs to {}; ask them or an admin", app.id.text(), app.user);
  }
  return app;
}

App& ClientHandler::lookUpManaged(wire::AppId::Reader id, Who who) {
  App& app = lookUp(id);
  return administers(cluster_.policy, who, app.queue) ? app : lookUpOwn(id, who);
}

void ClientHandler::requireWritable() const {
  if (!cluster_.writeError.empty()) {
    throw Error("{}", cluster_.writeError);
  }
}

void ClientHandler::submit(Caller caller, wire::Identity::Reader who,
                           wire::Submit::Reader request) {
  const uint64_t before = cluster_.totals.appsSubmitted;
  const App& app = applications_.submit(who, request);
  answer(caller, app);
  if (cluster_.totals.appsSubmitted != before) {
    cluster_.audit(who, "submit", app.id.text(),
                   fmt::format("'{}' in queue {}", app.name, app.queue));
    cluster_.journal.ifCommitFails([this, caller](const std::string& error) {
      cluster_.context.transmit(caller.address, refusal(caller.call, "not submitted: " + error));
    });
  }
}

// To the rest of this process, an `upload` names one that it may delete.
void ClientHandler::dropUploads(Who who, wire::Submit::Reader refused) {
  if (const auto key = view(refused.getKey()); keys::isSubmitKey(key)) {
    for (const std::string& input : keys::inputsOf(refused.getSpec(), view(who.getName()), key)) {
      cluster_.exchange.send(Address::kProcesses,
                             [&](Draft out) { out.initUpload().setKey(input); });
    }
  }
}

void ClientHandler::kill(Caller caller, Who who, wire::AppId::Reader id) {
  App& app = lookUpManaged(id, who);
  // One that is still being killed has not ended, so a repeated request gets the same answer.
  const bool alreadyEnded =
      app.finished() || (app.outcome && app.outcome->getState() != AppState::KILLED);
  if (!alreadyEnded) {
    requireWritable();
    applications_.decide(
        app, outcome(AppState::KILLED, kKilledStatus, "stopped by " + str(who.getName())));
  }
  cluster_.audit(who, "kill", app.id.text(), alreadyEnded ? "it had already ended" : "");
  answer(caller, [&](Draft out) {
    app.write(out.initApp(), cluster_.context.now());
    out.getApp().setAlreadyEnded(alreadyEnded);
  });
}

void ClientHandler::describeCluster(Caller caller, Who who) {
  answer(caller, [&](Draft out) {
    auto info = out.initInfo();
    info.setAddress(cluster_.settings.address);
    info.setLeader(cluster_.settings.listening);
    info.setClusterTime(cluster_.clusterTime);
    info.setEpoch(cluster_.epoch);
    info.setUnfinishedApps(applications_.unfinished().size());
    info.setCallerIsAdmin(who.getAdmin());
    info.setHttpUrl(cluster_.settings.httpUrl);
    info.setAuthority(asData(cluster_.settings.authority));
    info.setStoreError(cluster_.writeError);
  });
}

void ClientHandler::listApps(Caller caller, uint32_t after) {
  const auto apps = pageAfter<wire::AppReport>(cluster_.apps, after, cluster_.context.now());
  answer(caller, [&](Draft out) { copyInto(out.initApps(apps.size()), apps); });
}

void ClientHandler::listNodes(Caller caller, std::string_view after) {
  const auto nodes = pageAfter<wire::NodeReport>(cluster_.nodes, after);
  answer(caller, [&](Draft out) { copyInto(out.initNodes(nodes.size()), nodes); });
}

void ClientHandler::listCredentials(Caller caller, const std::string& after) {
  const auto listings = page<wire::CredentialListing>(cluster_.credentials.upper_bound(after),
                                                      cluster_.credentials.end(),
                                                      [](const auto& row) { return row.second; });
  answer(caller, [&](Draft out) { copyInto(out.initCredentials(listings.size()), listings); });
}

void ClientHandler::listTasks(Caller caller, const App& app, wire::ListTasks::Reader request) {
  if (request.isOpenFrom()) {
    const auto open =
        page<wire::Task>(app.tasks.open.lower_bound(request.getOpenFrom()), app.tasks.open.end(),
                         [](const auto& row) { return row.second.unpacked(); });
    answer(caller, [&](Draft out) { copyInto(out.initTasks(open.size()), open); });
  } else if (request.isResultsFrom()) {
    readHistory(caller, keys::result(app.id.number, request.getResultsFrom()),
                keys::endOf(keys::results(app.id.number)), [](auto entries, Draft out) {
                  auto list = out.initTasks(entries.size());
                  for (unsigned index = 0; index < list.size(); ++index) {
                    list.setWithCaveats(index, entries[index].getRecord().getTask());
                  }
                });
  }
}

void ClientHandler::listContainers(Caller caller, const App& app,
                                   wire::ListContainers::Reader request) {
  ContainerId after = ContainerId::from(request.getAfter());
  after.app.number = app.id.number;
  if (request.getEnded()) {
    readHistory(caller, keys::after(keys::container(after)),
                keys::endOf(keys::containers(app.id.number)), [](auto entries, Draft out) {
                  auto list = out.initContainers(entries.size());
                  for (unsigned index = 0; index < list.size(); ++index) {
                    list.setWithCaveats(index, entries[index].getRecord().getContainer());
                  }
                });
    return;
  }
  const auto& ids = request.getAwaitingReader() ? app.awaitingReader : app.containers;
  const auto live = page<wire::ContainerReport>(
      ids.upper_bound(after), ids.end(),
      [&](const ContainerId& id) { return containers_.find(id)->report.unpacked(); });
  answer(caller, [&](Draft out) { copyInto(out.initContainers(live.size()), live); });
}

void ClientHandler::readHistory(Caller caller, const std::string& from, const std::string& until,
                                Presenter present) {
  beginWaiting(caller);
  cluster_.journal.read(from, until, [this, caller, present](wire::Page::Reader page) {
    endWaiting(caller);
    if (page.hasError()) {
      cluster_.exchange.send(caller.address, refusal(caller.call, str(page.getError())));
    } else {
      answer(caller, [&](Draft out) { present(page.getEntries(), out); });
    }
  });
}

void ClientHandler::beginWaiting(Caller caller) {
  if (readsWaiting_[caller.address] >= kMostReadsWaiting) {
    throw Error("too many requests at once on one connection; wait for some answers");
  }
  ++readsWaiting_[caller.address];
}

void ClientHandler::endWaiting(Caller caller) {
  if (--readsWaiting_[caller.address] == 0) {
    readsWaiting_.erase(caller.address);
  }
}

void ClientHandler::publish() {
  for (const uint32_t number : cluster_.changedApps) {
    for (const Caller caller : appWaiters_.take(number)) {
      answer(caller, cluster_.apps.at(number));
    }
  }
  for (const std::string& name : cluster_.changedNodes) {
    const Node& node = *cluster_.findNode(name);
    if (!node.isDraining()) {
      for (const Caller caller : drainWaiters_.take(name)) {
        answer(caller, node);
      }
    }
    if (node.state == NodeState::RUNNING) {
      for (const Caller caller : nodeWaiters_.take(name)) {
        answer(caller, [](Draft out) { out.setDone(); });
      }
    }
  }
}

void ClientHandler::answer(Caller caller, const std::function<void(Draft)>& fill) {
  cluster_.exchange.send(caller.address, [&](Draft out) {
    out.setCall(caller.call);
    fill(out);
  });
}

void ClientHandler::answer(Caller caller, const App& app) {
  answer(caller, [&](Draft out) { app.write(out.initApp(), cluster_.context.now()); });
}

void ClientHandler::answer(Caller caller, const Node& node) {
  answer(caller, [&](Draft out) { node.write(out.initNode()); });
}

void ClientHandler::answer(Caller caller, const Owned<wire::Credential>& credential) {
  answer(caller, [&](Draft out) { out.setCredential(*credential); });
}

}  // namespace heddle::manager
