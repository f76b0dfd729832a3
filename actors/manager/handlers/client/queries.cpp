#include <fmt/format.h>

#include "actors/manager/admission.hpp"
#include "actors/manager/handlers/client/app_search.hpp"
#include "actors/manager/handlers/client/batch_waits.hpp"
#include "actors/manager/handlers/client/calendar_requests.hpp"
#include "actors/manager/handlers/client/queue_lookup.hpp"
#include "actors/manager/handlers/client/request.hpp"
#include "actors/manager/handlers/client/task_search.hpp"
#include "actors/manager/handlers/client/usage_query.hpp"
#include "actors/manager/inbox.hpp"
#include "actors/manager/lifecycle/master_kinds.hpp"
#include "actors/manager/lifecycle/prerequisites.hpp"
#include "actors/model/manager_version.hpp"
#include "actors/model/text.hpp"
#include "actors/policy/app_access.hpp"
#include "actors/policy/commands/secrets.hpp"
#include "actors/policy/setting_names.hpp"

namespace heddle::manager {
namespace {

template <class Wire, class Iterator, class Describe>
std::vector<Owned<Wire>> page(Iterator row, Iterator end, const Describe& describe) {
  std::vector<Owned<Wire>> items;
  for (size_t bytes = 0;
       row != end && items.size() < limits::kPageItems && bytes < limits::kPageBytes; ++row) {
    bytes += items.emplace_back(describe(*row)).bytes().size();
  }
  return items;
}

// An image's name tells what a command does, so it is kept from whoever may not see that.
bool seesImages(const Request& request, const App& app) {
  return !request.who.getReadOnly() && mayViewApp(request.who, app.user, *app.access);
}

void describeToCaller(const Request& request, const App& app, wire::AppReport::Builder out) {
  app.write(out, request.cluster.clock().now());
  out.setClosedToCaller(!mayViewApp(request.who, app.user, *app.access));
}

void describeCluster(const Request& request) {
  Cluster& cluster = request.cluster;
  const Settings& settings = cluster.settings();
  request.answer([&](Draft out) {
    auto info = out.initInfo();
    info.setAddress(settings.issuer.address);
    info.setLeader(settings.listening);
    info.setClusterTime(cluster.appIds().clusterTime());
    info.setEpoch(cluster.epoch());
    info.setUnfinishedApps(cluster.apps().unfinished().size());
    info.setCallerIsAdmin(request.who.getAdmin());
    info.setManagerVersion(kManagerVersion);
    largestInAnyQueue(cluster.policy()).write(info.initLargest());
    info.setHttpUrl(settings.httpUrl);
    info.setAuthority(asData(settings.issuer.authority));
    info.setStoreError(cluster.storeProblem());
    info.setStoreIsOnReserve(cluster.writeError().empty() && !cluster.storeProblem().empty());
  });
}

void listApps(const Request& request, uint32_t after) {
  const auto& all = request.cluster.apps().all();
  const auto apps = page<wire::AppReport>(all.upper_bound(after), all.end(), [&](const auto& row) {
    return Owned<wire::AppReport>::build(
        [&](auto out) { describeToCaller(request, row.second, out); });
  });
  request.answer([&](Draft out) { copyInto(out.initApps(apps.size()), apps); });
}

void searchApps(const Request& request, wire::FindApps::Reader query) {
  const std::string path = pathOfNamedQueue(request.cluster, view(query.getQueue()));
  const auto resolved = Owned<wire::FindApps>(query).with([&](auto out) { out.setQueue(path); });
  request.answer([&](Draft out) { findApps(request.cluster, *resolved, out.initFoundApps()); });
}

void listNodes(const Request& request, std::string_view after) {
  const auto& all = request.cluster.nodes().all();
  const auto nodes = page<wire::NodeReport>(all.upper_bound(after), all.end(), [](const auto& row) {
    return Owned<wire::NodeReport>::build([&](auto out) { row.second.writeForClient(out); });
  });
  request.answer([&](Draft out) { copyInto(out.initNodes(nodes.size()), nodes); });
}

void describeNode(const Request& request, std::string_view name) {
  const Node& node = request.cluster.nodes().lookUp(name);
  request.answer([&](Draft out) { node.writeForClient(out.initNode()); });
}

void findSubmitted(const Request& request, std::string_view key) {
  if (const App* app = request.cluster.apps().findByKey(request.user(), key)) {
    request.answer(*app);
  } else {
    request.replies.answerDone(request.caller);
  }
}

void listCredentials(const Request& request, std::string_view after) {
  request.requireAdmin();
  const auto& all = request.cluster.credentials().all();
  const auto listings = page<wire::CredentialListing>(all.upper_bound(after), all.end(),
                                                      [](const auto& row) { return row.second; });
  request.answer([&](Draft out) { copyInto(out.initCredentials(listings.size()), listings); });
}

void presentTasks(capnp::List<wire::Entry>::Reader entries, Draft out) {
  auto list = out.initTasks(entries.size());
  for (unsigned index = 0; index < list.size(); ++index) {
    list.setWithCaveats(index, entries[index].getRecord().getTask());
  }
}

void listTasks(const Request& request, wire::ListTasks::Reader wanted) {
  const App& app = request.viewableApp(wanted.getApp());
  if (wanted.isOpenFrom()) {
    const auto& open = app.tasks.open();
    const auto tasks = page<wire::Task>(open.lower_bound(wanted.getOpenFrom()), open.end(),
                                        [](const auto& row) { return row.second.task.unpacked(); });
    request.answer([&](Draft out) { copyInto(out.initTasks(tasks.size()), tasks); });
  } else if (wanted.isResultsFrom()) {
    request.cluster.apps().readResults(
        app, wanted.getResultsFrom(), request.replies.answerWithPage(request.caller, presentTasks));
  }
}

void presentContainers(capnp::List<wire::Entry>::Reader entries, Draft out) {
  auto list = out.initContainers(entries.size());
  for (unsigned index = 0; index < list.size(); ++index) {
    list.setWithCaveats(index, entries[index].getRecord().getContainer());
  }
}

void listContainers(const Request& request, wire::ListContainers::Reader wanted) {
  const App& app = request.viewableApp(wanted.getApp());
  ContainerTable& table = request.cluster.containers();
  ContainerId after = ContainerId::from(wanted.getAfter());
  after.app.number = app.id.number;
  if (wanted.getEnded()) {
    table.readEndsAfter(after, request.replies.answerWithPage(request.caller, presentContainers));
    return;
  }
  const auto& ids =
      wanted.getAwaitingReader() ? app.containers->awaitingReader : app.containers->ids;
  const auto live = page<wire::ContainerReport>(
      ids.upper_bound(after), ids.end(), [&](const ContainerId& id) { return table.describe(id); });
  request.answer([&](Draft out) { copyInto(out.initContainers(live.size()), live); });
}

void presentSpec(capnp::List<wire::Entry>::Reader entries, Draft out) {
  out.setSpec(entries.size() > 0 ? entries[0].getRecord().getSpec() : wire::AppSpec::Reader());
}

void describeSpec(const Request& request, wire::AppId::Reader id) {
  const App& app = request.viewableApp(id);
  if (app.spec) {
    request.answer([&](Draft out) { out.setSpec(*withoutSecrets(app.spec)); });
  } else {
    request.cluster.apps().readPastSpec(
        app, request.replies.answerWithPage(request.caller, presentSpec));
  }
}

void watchApp(const Request& request, wire::WatchApp::Reader wanted) {
  const App& app = request.anyApp(wanted.getApp());
  if (app.version == wanted.getSeenVersion() && !app.finished()) {
    Caller caller = request.caller;
    caller.seesImages = seesImages(request, app);
    request.replies.answerOnChange(caller, app);
  } else {
    request.answer([&](Draft out) {
      describeToCaller(request, app, out.initApp());
      if (seesImages(request, app)) {
        app.images.write(out.getApp());
      }
    });
  }
}

void checkAccess(const Request& request, wire::CheckAccess::Reader wanted) {
  request.answer(wanted.getToModify() ? request.administeredApp(wanted.getApp())
                                      : request.viewableApp(wanted.getApp()));
}

// Unlike checkAccess it refuses nobody, so a page that only asks leaves nothing in the audit log.
void describeRights(const Request& request, const App& app) {
  const Cluster& cluster = request.cluster;
  const bool mayModify =
      mayModifyApp(cluster.policy(), request.who, app.user, app.queue, *app.access);
  const auto queues =
      mayModify ? queuesToMoveTo(cluster, request.who, app) : std::vector<std::string>();
  request.answer([&](Draft out) {
    auto rights = out.initRights();
    rights.setMayView(mayViewApp(request.who, app.user, *app.access));
    rights.setMayModify(mayModify);
    copyInto(rights.initMovableTo(queues.size()), queues);
  });
}

void describeShares(const Request& request, capnp::List<wire::AppId>::Reader apps) {
  if (apps.size() > limits::kPageItems) {
    throw Error("ask for the shares of at most {} applications at once", limits::kPageItems);
  }
  request.replies.askScheduler(request.caller, [&](Draft out) {
    auto ids = out.initGetAppShares(apps.size());
    for (unsigned index = 0; index < ids.size(); ++index) {
      AppId::from(apps[index]).write(ids[index]);
    }
  });
}

// What anyone may know of a container: whose it is, and how much it has taken since when.
Report publicPartOf(wire::ContainerReport::Reader report) {
  return Report::build([&](wire::ContainerReport::Builder out) {
    const auto whole = report.getContainer();
    auto container = out.initContainer();
    container.setId(whole.getId());
    container.setNode(whole.getNode());
    container.setUser(whole.getUser());
    container.setSize(whole.getSize());
    container.setHoldsMaster(whole.getHoldsMaster());
    out.setStartedAt(report.getStartedAt());
  });
}

void listNodeContainers(const Request& request, wire::ListNodeContainers::Reader wanted) {
  request.requireFullAccess();
  const auto& ids = request.cluster.nodes().lookUp(str(wanted.getNode())).containers.ids;
  const auto live = page<wire::ContainerReport>(
      ids.upper_bound(ContainerId::from(wanted.getAfter())), ids.end(), [&](const ContainerId& id) {
        const Report report = request.cluster.containers().describe(id);
        const bool isOwn = report->getContainer().getUser() == request.who.getName();
        return isOwn || request.who.getAdmin() ? report : publicPartOf(*report);
      });
  request.answer([&](Draft out) { copyInto(out.initContainers(live.size()), live); });
}

void awaitNode(const Request& request, std::string_view name) {
  const Node* node = request.cluster.nodes().find(name);
  if (node != nullptr && node->state == NodeState::RUNNING) {
    request.replies.answerDone(request.caller);
  } else {
    request.cluster.requireWritable();
    request.replies.answerOnceRunning(request.caller, clipped(name));
  }
}

void answerWhy(const Request& request, const char* cause, const std::string& text) {
  request.answer([&](Draft out) {
    out.initExplanation().setCause(cause);
    out.getExplanation().setText(clipped(text));
  });
}

const char* causeOf(const Prerequisites& unmet) {
  return unmet.awaited.empty() ? "begin" : "after";
}

// Of the container that has waited longest.
std::string explainImageWait(const Cluster& cluster, const App& app) {
  const auto& waiting = app.containers->awaitingImage;
  const Report report = cluster.containers().find(*waiting.begin())->report.unpacked();
  return fmt::format("{} is {}{}", view(report->getContainer().getNode()),
                     view(report->getProgress()),
                     waiting.size() > 1 ? fmt::format("; {} containers wait", waiting.size()) : "");
}

// The scheduler explains whatever the manager cannot.
void explain(const Request& request, const App& app) {
  if (app.outcome) {
    answerWhy(request, "none",
              app.finished() ? "it has finished: " + nameOf(app.state) : "it is finishing");
  } else if (app.state == AppState::HELD) {
    answerWhy(
        request, "held",
        fmt::format("it is held since a restore; see 'heddle admin release {}'", app.id.number));
  } else if (!app.prerequisites->met()) {
    const std::string hold =
        app.onHold() ? fmt::format("it is on hold until 'heddle release {}', and ", app.id.number)
                     : "";
    answerWhy(
        request, causeOf(*app.prerequisites),
        hold + "it runs " + describeUnmet(*app.prerequisites, *app.spec, request.cluster.clock()));
  } else if (!request.cluster.storeProblem().empty()) {
    answerWhy(request, "store", request.cluster.storeProblem());
  } else if (!app.containers->awaitingImage.empty()) {
    answerWhy(request, "image", explainImageWait(request.cluster, app));
  } else if (const auto wait = explainBatchWait(app, request.cluster.clock().now())) {
    answerWhy(request, wait->cause, wait->text);
  } else if (app.attempt().state != AttemptState::PLACING && !app.master.registered) {
    answerWhy(request, "none",
              app.spec->getMaster().isUnmanaged()
                  ? "it waits for its unmanaged master to connect and register; Heddle does not "
                    "start that, so its owner must"
                  : "its master is starting, and has yet to ask for anything");
  } else {
    const auto& refused = app.master.refusedAsk;
    request.replies.askScheduler(
        request.caller, [&](Draft out) { app.id.write(out.initWhy()); },
        [preface = refused
                       ? fmt::format("an ask of its master's was refused: {}; apart from that, ",
                                     refused->reason)
                       : explainRaisedMemory(app),
         names = app.settingNames,
         concerns = app.master.registered ? Concerns::kWorker : Concerns::kMaster](
            const std::string& text) { return inOwnTerms(preface + text, *names, concerns); });
  }
}

void dryRun(const Request& request, wire::AppSpec::Reader spec) {
  const Cluster& cluster = request.cluster;
  cluster.requireRoomInStore();
  const auto admitted = admit(cluster, request.who, spec);
  if (const auto unmet = prerequisitesOf(*admitted, cluster.apps(), cluster.clock());
      !unmet.met()) {
    answerWhy(request, causeOf(unmet),
              "it would run " + describeUnmet(unmet, *admitted, cluster.clock()));
    return;
  }
  const auto asks = firstAsks(*admitted);
  request.replies.askScheduler(request.caller, [&](Draft out) {
    auto trial = out.initTryAsks();
    describeAttempt(*admitted, request.user(), trial.initAttempt());
    trial.getAttempt().initApp().setNumber(UINT32_MAX);  // After every real one.
    trial.getAttempt().setPassesUsers(
        mayPassUsers(cluster.policy(), request.who, str(admitted->getQueue())));
    copyInto(trial.initAsks(asks.size()), asks);
    trial.setAvoid(admitted->getConstraints().getAvoid());
  });
}

}  // namespace

void serveQuery(const Request& request) {
  const Received message = request.message;
  const Cluster& cluster = request.cluster;
  switch (kindIn<UserQuery>(message)) {
    case UserQuery::GET_INFO: describeCluster(request); break;
    case UserQuery::GET_OVERVIEW:  // The scheduler adds its own figures.
      request.replies.askScheduler(request.caller,
                                   [&](Draft out) { cluster.summarise(out.initOverview()); });
      break;
    case UserQuery::GET_CONFIG:
      request.requireAdmin();
      request.answer([&](Draft out) { out.setConfig(cluster.config()); });
      break;
    case UserQuery::LIST_APPS: listApps(request, message.getListApps()); break;
    case UserQuery::FIND_APPS: searchApps(request, message.getFindApps()); break;
    case UserQuery::FIND_SUBMITTED: findSubmitted(request, view(message.getFindSubmitted())); break;
    case UserQuery::WATCH_APP: watchApp(request, message.getWatchApp()); break;
    case UserQuery::CHECK_ACCESS: checkAccess(request, message.getCheckAccess()); break;
    case UserQuery::GET_RIGHTS:
      describeRights(request, request.anyApp(message.getGetRights()));
      break;
    case UserQuery::GET_APP_SHARES: describeShares(request, message.getGetAppShares()); break;
    case UserQuery::GET_SPEC: describeSpec(request, message.getGetSpec()); break;
    case UserQuery::LIST_TASKS: listTasks(request, message.getListTasks()); break;
    case UserQuery::LIST_USAGE: listUsage(request, message.getListUsage()); break;
    case UserQuery::FIND_TASKS: findTasks(request, message.getFindTasks()); break;
    case UserQuery::LIST_CONTAINERS: listContainers(request, message.getListContainers()); break;
    case UserQuery::LIST_NODES: listNodes(request, view(message.getListNodes())); break;
    case UserQuery::GET_NODE: describeNode(request, view(message.getGetNode())); break;
    case UserQuery::LIST_NODE_CONTAINERS:
      listNodeContainers(request, message.getListNodeContainers());
      break;
    case UserQuery::LIST_CALENDAR: listCalendar(request, message.getListCalendar()); break;
    case UserQuery::AWAIT_NODE: awaitNode(request, view(message.getAwaitNode())); break;
    case UserQuery::LIST_QUEUES:
      request.replies.askScheduler(request.caller, [](Draft out) { out.setListQueues(); });
      break;
    case UserQuery::LIST_CREDENTIALS:
      listCredentials(request, view(message.getListCredentials()));
      break;
    case UserQuery::WHY: explain(request, request.anyApp(message.getWhy())); break;
    case UserQuery::DRY_RUN: dryRun(request, message.getDryRun()); break;
  }
}

}  // namespace heddle::manager
