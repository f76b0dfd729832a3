#include "runtime/client/connection/wire_client.hpp"

#include <map>
#include <set>

#include <unistd.h>

#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"
#include "actors/model/manager_version.hpp"
#include "runtime/auth/authority.hpp"
#include "runtime/auth/dial.hpp"
#include "runtime/client/connection/reports.hpp"
#include "runtime/client/connection/signal_request.hpp"
#include "runtime/client/connection/version_needed.hpp"
#include "runtime/client/submit/app_spec.hpp"
#include "runtime/client/submit/environment.hpp"
#include "runtime/client/submit/past_work.hpp"
#include "runtime/client/submit/uploads.hpp"
#include "runtime/os/accounts.hpp"
#include "runtime/os/logging.hpp"

namespace heddle {
namespace {

// Appends a page to `items`, and says whether it had any.
template <class Wire, class List>
bool appendPage(std::vector<Owned<Wire>>& items, List page) {
  for (const auto item : page) {
    items.emplace_back(item);
  }
  return page.size() > 0;
}

// A batch changes with every task. Looking less often lets one answer cover many, and leaves the
// processors to the tasks. Its end, and tasks that wait for their reader, are still seen soon.
std::chrono::milliseconds pauseBetweenReports(wire::AppReport::Reader app) {
  constexpr uint32_t kManyTasks = 200;
  const uint32_t total = app.getTasks().getTotal();
  const bool endIsFar = total > resultsOf(app) + kManyTasks && app.getAwaitingReader() == 0;
  return std::chrono::milliseconds(endIsFar ? 40 : (total > 1 ? 5 : 0));
}

Message plainKill(const AppId& app) {
  return Message::build([&](Draft out) { app.write(out.initKill()); });
}

Submitter::Calls callsOn(EventLoop& loop, Session& session) {
  return [&loop, &session](const std::vector<Message>& requests) {
    std::vector<kj::Promise<Message>> promised;
    promised.reserve(requests.size());
    for (const Message& request : requests) {
      promised.push_back(session.call(request));
    }
    std::vector<Message> answers;
    answers.reserve(requests.size());
    for (auto& answer : promised) {
      answers.push_back(loop.wait(std::move(answer)));
    }
    return answers;
  };
}

}  // namespace

WireClient::WireClient(Home home, Session::AtFirst atFirst)
    : home_(std::move(home)),
      control_(
          loop_, [this] { return dialAsUser(loop_, home_, ConnectionKind::kControl); }, atFirst),
      bulk_(
          loop_, [this] { return dialAsUser(loop_, home_, ConnectionKind::kBulk); },
          Session::AtFirst::kWait) {
  if (home_.usesLogin()) {
    loop_.wait(renewIfDue());
    renewals_.add(keepRenewing());
  }
}

WireClient::~WireClient() {
  constexpr std::chrono::seconds kPatience{10};
  if (!loop_.running()) {
    try {
      loop_.wait(loop_.within(kPatience, std::move(kills_)));
    } catch (const std::exception&) {
      log(Level::kWarning, "client", "the manager has not confirmed a kill; see 'heddle apps'");
    }
  }
}

kj::Promise<void> WireClient::renewIfDue() {
  const uint64_t due = readCredential(home_.login())->getRenewAt();
  if (due == 0 || due > wallClockMs()) {
    return kj::READY_NOW;
  }
  return control_.call(Message::build([](Draft out) { out.setRenewCredential(); }))
      .then([this](const Message& renewed) {
        replaceFile(home_.login(), Credential(renewed->getCredential()).bytes());
      });
}

kj::Promise<void> WireClient::keepRenewing() {
  const uint64_t due = readCredential(home_.login())->getRenewAt();
  if (due == 0) {
    return kj::READY_NOW;
  }
  const uint64_t now = wallClockMs();
  // No more than an hour, in case the clock is behind just now.
  return loop_.after(std::chrono::milliseconds(std::clamp(due, now + 200, now + 3'600'000) - now))
      .then([this] { return renewIfDue(); })
      .then([this] { return keepRenewing(); });
}

// A version that falls short is not remembered, since the manager may be upgraded at any time.
bool WireClient::managerIsAtLeast(uint16_t version) {
  if (managerVersion_ < version) {
    send(Message::build([](Draft out) { out.setGetInfo(); }));
  }
  return managerVersion_ >= version;
}

Message WireClient::send(const Message& request) {
  Message reply = loop_.wait(control_.call(request));
  if (reply->isInfo()) {
    managerVersion_ = reply->getInfo().getManagerVersion();
  }
  return reply;
}

Message WireClient::answerTo(const Message& request) {
  if (!managerIsAtLeast(managerVersionFor(*request))) {
    throw Error("the manager is too old for this command; have it upgraded to this version");
  }
  return send(request);
}

AppReport WireClient::submit(const Submission& submission) {
  if (!managerIsAtLeast(managerVersionFor(submission))) {
    throw Error("the manager is too old for some of these options; have it upgraded");
  }
  const std::vector<AppId> after =
      submission.after.empty() ? submission.after : afterReruns(asker(), submission.after);
  const std::string key = randomHex(32);
  if (!submission.files.empty() || !submission.batch.lines.empty()) {
    call([](Draft out) { out.setGetInfo(); });  // Fails at once if there is no cluster.
  }
  const auto upload = callsOn(loop_, bulk_);
  const auto files = shipFiles(submission.files, key, upload);
  uploadLines(key, submission.batch.lines, [&](const Message& part) { upload({part}); });
  return AppReport(call([&](Draft out) {
                     out.initSubmit().setKey(key);
                     writeAppSpec(submission, after, out.getSubmit().initSpec());
                     copyInto(out.getSubmit().getSpec().initFiles(files.size()), files);
                   })->getApp());
}

std::string WireClient::user() const {
  return home_.usesLogin() ? str(readCredential(home_.login())->getToken().getIdentity().getName())
                           : accountOf(geteuid()).name;
}

Submitter WireClient::asker() {
  return {.user = user(),
          .control = [this](const Message& request) { return answerTo(request); },
          .bulk = {}};
}

Submitter WireClient::submitter() {
  if (!managerIsAtLeast(kManagerVersionForSpecs)) {
    throw Error("the manager is too old to keep what applications ran; have it upgraded");
  }
  return {.user = user(),
          .control = [this](const Message& request) { return answerTo(request); },
          .bulk = callsOn(loop_, bulk_),
          .variables = variablesHere(),
          .isLocal = true};
}

Owned<wire::AppSpec> WireClient::spec(const AppId& app) {
  // It changes nothing, so it goes ahead of the question of the version, and shares its round trip.
  auto reply = control_.call(Message::build([&](Draft out) { app.write(out.initGetSpec()); }));
  if (!managerIsAtLeast(kManagerVersionForSpecs)) {
    return {};
  }
  return Owned<wire::AppSpec>(loop_.wait(std::move(reply))->getSpec());
}

kj::Promise<AppReport> WireClient::nextReport(const AppReport& seen) {
  return loop_.after(pauseBetweenReports(*seen)).then([this, seen] {
    return watch(AppId::from(seen->getId()), seen->getVersion());
  });
}

kj::Promise<AppReport> WireClient::watch(const AppId& app, uint64_t seenVersion) {
  return control_
      .call(Message::build([&](Draft out) {
        app.write(out.initWatchApp().initApp());
        out.getWatchApp().setSeenVersion(seenVersion);
      }))
      .then([](const Message& reply) { return AppReport(reply->getApp()); });
}

kj::Promise<Owned<wire::Explanation>> WireClient::why(const AppId& app) {
  return control_.call(Message::build([&](Draft out) { app.write(out.initWhy()); }))
      .then([](const Message& reply) { return Owned<wire::Explanation>(reply->getExplanation()); });
}

bool WireClient::tryKill(const AppId& app) {
  return !loop_.wait(control_.call(plainKill(app)))->getApp().getAlreadyEnded();
}

uint32_t WireClient::signal(const AppId& app, int signal, const TaskNumbers& tasks) {
  const uint32_t epoch = call([](Draft out) { out.setGetInfo(); })->getInfo().getEpoch();
  const Message reply =
      call([&](Draft out) { writeSignalRequest(epoch, app, signal, tasks, out.initSignalApp()); });
  return reply->getSignalled();
}

uint32_t WireClient::signal(const ContainerId& container, int signal) {
  const uint32_t epoch = call([](Draft out) { out.setGetInfo(); })->getInfo().getEpoch();
  const Message reply =
      call([&](Draft out) { writeSignalRequest(epoch, container, signal, out.initSignalApp()); });
  return reply->getSignalled();
}

kj::Promise<void> WireClient::kill(const AppId& app) {
  if (!loop_.running()) {
    tryKill(app);
    return kj::READY_NOW;
  }
  auto killed = control_.call(plainKill(app)).ignoreResult().fork();
  kills_ = kills_
               .then([answered = killed.addBranch()]() mutable {
                 return answered.catch_([](kj::Exception&&) {});  // The caller's promise has it.
               })
               .eagerlyEvaluate(nullptr);
  return killed.addBranch();
}

std::vector<AppReport> WireClient::apps() {
  std::vector<AppReport> all;
  const auto next = [&](Draft out) {
    out.setListApps(all.empty() ? 0 : all.back()->getId().getNumber());
  };
  while (appendPage(all, call(next)->getApps())) {
  }
  return all;
}

std::vector<Owned<wire::NodeReport>> WireClient::nodes() {
  std::vector<Owned<wire::NodeReport>> all;
  const auto next = [&](Draft out) {
    out.setListNodes(all.empty() ? "" : str(all.back()->getSpec().getName()));
  };
  while (appendPage(all, call(next)->getNodes())) {
  }
  return all;
}

std::vector<Report> WireClient::containers(const AppId& app) {
  // The live ones first: one that ends meanwhile is then seen twice, rather than never.
  std::map<ContainerId, Report> latest;
  for (const bool ended : {false, true}) {
    std::vector<Report> found;
    const auto next = [&](Draft out) {
      auto request = out.initListContainers();
      app.write(request.initApp());
      request.setEnded(ended);
      (found.empty() ? ContainerId{} : ContainerId::of(*found.back())).write(request.initAfter());
    };
    while (appendPage(found, call(next)->getContainers())) {
    }
    for (const Report& report : found) {
      latest[ContainerId::of(*report)] = report;
    }
  }
  std::vector<Report> all;
  all.reserve(latest.size());
  for (const auto& [id, report] : latest) {
    all.push_back(report);
  }
  return all;
}

void WireClient::addUsage(std::vector<Report>& containers) {
  constexpr size_t kAtOnce = 32;
  std::set<std::string> away;
  kj::Vector<kj::Promise<void>> asked;
  for (Report& report : containers) {
    const std::string node = str(report->getContainer().getNode());
    if (!report->hasExit() && !away.contains(node)) {
      auto reply =
          bulk_.call(Message::build([&](Draft out) { out.setReadUsage(report->getContainer()); }));
      asked.add(loop_.within(std::chrono::seconds(2), std::move(reply))
                    .then([&report](const Message& answer) { report = withUsage(report, *answer); },
                          [&away, node](kj::Exception&&) { away.insert(node); }));
    }
    if (asked.size() == kAtOnce || &report == &containers.back()) {
      loop_.wait(kj::joinPromises(asked.releaseAsArray()));
    }
  }
}

Report WireClient::endedContainer(const ContainerId& id) {
  const Message page = call([&](Draft out) {
    auto request = out.initListContainers();
    id.app.write(request.initApp());
    request.setEnded(true);
    ContainerId{id.app, id.attempt, id.number - 1}.write(request.initAfter());
  });
  const auto found = page->getContainers();
  return found.size() > 0 && ContainerId::of(found[0]) == id ? Report(found[0]) : Report();
}

kj::Promise<std::vector<Report>> WireClient::awaitingReader(const AppId& app,
                                                            const ContainerId& after) {
  const Message request = Message::build([&](Draft out) {
    auto wanted = out.initListContainers();
    app.write(wanted.initApp());
    wanted.setAwaitingReader(true);
    after.write(wanted.initAfter());
  });
  return control_.call(request).then([](const Message& reply) {
    std::vector<Report> page;
    appendPage(page, reply->getContainers());
    return page;
  });
}

std::vector<TaskReport> WireClient::openTasks(const AppId& app) {
  std::vector<TaskReport> all;
  for (auto page = openTasksFrom(app, 0); !page.empty();
       page = openTasksFrom(app, all.back()->getIndex() + 1)) {
    all.insert(all.end(), page.begin(), page.end());
  }
  return all;
}

std::vector<TaskReport> WireClient::openTasksFrom(const AppId& app, uint32_t index) {
  std::vector<TaskReport> page;
  appendPage(page, call([&](Draft out) {
                     app.write(out.initListTasks().initApp());
                     out.getListTasks().setOpenFrom(index);
                   })->getTasks());
  return page;
}

Owned<wire::FoundTasks> WireClient::findTasks(const AppId& app,
                                              const std::vector<wire::TaskState>& states,
                                              uint32_t from) {
  return Owned<wire::FoundTasks>(call([&](Draft out) {
                                   writeTaskQuery(app, states, from, limits::kPageItems, out);
                                 })->getFoundTasks());
}

TaskReport WireClient::resultOf(const AppId& app, uint32_t index) {
  using State = wire::TaskState;
  const Message reply = call([&](Draft out) {
    writeTaskQuery(app, {State::SUCCEEDED, State::FAILED, State::STOPPED}, index, 1, out);
  });
  const auto found = reply->getFoundTasks().getTasks();
  return found.size() > 0 && found[0].getIndex() == index && found[0].hasRun()
             ? TaskReport(found[0])
             : TaskReport();
}

std::vector<TaskReport> WireClient::results(const AppId& app, uint32_t from) {
  std::vector<TaskReport> page;
  appendPage(page, call([&](Draft out) {
                     app.write(out.initListTasks().initApp());
                     out.getListTasks().setResultsFrom(from);
                   })->getTasks());
  return page;
}

}  // namespace heddle
