#include "runtime/sim/cluster.hpp"

#include <absl/strings/str_split.h>

#include "actors/appmaster/sdk/master_actor.hpp"
#include "actors/codec/signing.hpp"
#include "actors/model/error.hpp"
#include "actors/model/store_keys.hpp"
#include "runtime/client/submit/app_spec.hpp"
#include "runtime/client/submit/uploads.hpp"
#include "runtime/config/config.hpp"
#include "runtime/config/units.hpp"
#include "runtime/manager/manager_actors.hpp"
#include "runtime/net/calls.hpp"
#include "runtime/sim/client_actor.hpp"

namespace heddle::sim {
namespace {

constexpr const char* kUser = "user";

Owned<wire::Identity> userIdentity() {
  return identity(wire::Role::USER, kUser).with([](auto out) { out.setAdmin(true); });
}

void sleepAndExit(Program& program) {
  const auto& arguments = program.command().arguments;
  program.after(parseDuration(arguments.at(1)),
                [&program, status = arguments.size() > 2 ? std::stoi(arguments[2]) : 0] {
                  program.exit(status);
                });
}

// The store's own complaints restart the manager by design.
bool isExpectedCrash(const Error& error) {
  return error.code() == ErrorCode::kStoreFailed ||
         std::string_view(error.what()) == kInjectedCrash;
}

}  // namespace

Cluster::Cluster(Setup setup)
    : setup_(std::move(setup)),
      stage_(setup_.seed),
      settings_(std::make_unique<manager::Settings>(
          manager::Settings{Config::parse({"config", setup_.config}).settings,
                            0,
                            {"a simulated signing key", "manager"},
                            "",
                            "",
                            "http://manager",
                            setup_.actsLarge ? manager::Crowds{1, 1} : manager::Crowds()})),
      programs_{{"sleep", sleepAndExit}} {
  stage_.timeline.tracer = std::move(setup_.tracer);
  startManager();
  startClient();
  for (int number = 1; number <= setup_.nodes; ++number) {
    addNode();
  }
  for (const Machine& machine : machines_) {
    call(Message::build([&](Draft out) { out.setAwaitNode(machine.name()); }));
  }
}

Cluster::~Cluster() {
  stage_.timeline.tracer = {};
  stage_.observer = nullptr;
  for (const auto& started : stage_.everStarted) {
    if (const auto process = started.lock()) {
      process->kill();
    }
  }
}

void Cluster::addNode() {
  const size_t number = machines_.size() + 1;
  const std::string name = fmt::format("node-{}", number);
  addNode(Owned<wire::NodeSpec>::build([&](auto out) {
    out.setName(name);
    out.setRack(fmt::format("rack-{}", (number + 1) / 2));
    out.setHost(name);
    out.setLabel(setup_.labels.contains(name) ? setup_.labels.at(name) : "");
    setup_.nodeSize.write(out.initCapacity());
  }));
}

void Cluster::addNode(const Owned<wire::NodeSpec>& spec) {
  const std::string key = settings_->issuer.nodeKey(str(spec->getName()));
  machines_.emplace_back(stage_, checker_, programs_, spec, key).start();
}

void Cluster::startManager() {
  auto members =
      managerActors(disk_, std::make_shared<manager::Snapshot>(takeOver(*disk_)), *settings_);
  std::ranges::find(members, Address::kStore, &Member::address)->create =
      [disk = disk_](Context& context) { return Disk::createActor(context, disk); };
  Process::start(stage_, "manager", members)->onCrash = [this](const Error& error) {
    stage_.require(isExpectedCrash(error),
                   [&] { return fmt::format("the manager crashed: {}", error.what()); });
    stage_.timeline.after(kRestartDelay, [this] { start("manager"); });
  };
}

void Cluster::startClient() {
  const auto client = connect("client", userIdentity(), [](Context& context) {
    return std::make_unique<ClientActor>(context);
  });
  client->onLocalMessage = [this](const Message& answer) {
    stage_.timeline.after(
        {}, [onAnswer = calls_.extract(answer->getCall()).mapped(), answer] { onAnswer(answer); });
  };
}

std::shared_ptr<Process> Cluster::connect(const std::string& name, const Owned<wire::Identity>& who,
                                          ActorFactory create) {
  auto process = Process::start(stage_, name, {{Address::kMain, name, std::move(create)}});
  process->onCrash = [this](const Error& error) {
    stage_.applicationErrors.emplace_back(error.what());
  };
  process->dial("manager", wire::Role::MANAGER, who);
  return process;
}

AppId Cluster::submitUnmanaged(const std::shared_ptr<Master>& master) {
  const AppId app = submit({.master = wire::MasterKind::UNMANAGED});
  connect(fmt::format("master-{}", app.number), userIdentity(), [app, master](Context& context) {
    return std::make_unique<MasterActor>(context, app, master);
  });
  return app;
}

void Cluster::master(const std::string& name,
                     const std::function<std::shared_ptr<Master>()>& create) {
  program(name, [create](Program& program) { program.runMaster(create()); });
}

void Cluster::callLater(const Message& request, OnAnswer onAnswer) {
  calls_[++lastCall_] = std::move(onAnswer);
  stage_.processes.at("client")->post(Address::kProcesses, withCall(request, lastCall_));
}

void Cluster::submitLater(const Submission& submission, OnAnswer onAnswer) {
  const std::string key = fmt::format("{:032}", lastCall_);
  if (!submission.batch.lines.empty()) {
    disk_->upload(keys::input(kUser, key), submission.batch.lines);
  }
  std::vector<Owned<wire::ShippedFile>> files;
  std::ranges::transform(submission.files, std::back_inserter(files), describeShipment);
  callLater(Message::build([&](Draft out) {
              out.initSubmit().setKey(key);
              auto spec = out.getSubmit().initSpec();
              writeAppSpec(submission, spec);
              if (!files.empty()) {
                copyInto(spec.initFiles(files.size()), files);
              }
            }),
            std::move(onAnswer));
}

Message Cluster::wait(const std::function<void(OnAnswer)>& ask) {
  const auto answer = std::make_shared<Message>();
  ask([answer](const Message& message) { *answer = message; });
  runUntil([&] { return static_cast<bool>(*answer); });
  if ((*answer)->isRefused()) {
    throw errorIn(**answer);
  }
  return *answer;
}

Message Cluster::call(const Message& request) {
  return wait([&](OnAnswer onAnswer) { callLater(request, std::move(onAnswer)); });
}

AppId Cluster::submit(const Submission& submission) {
  return AppId::from(wait([&](OnAnswer onAnswer) { submitLater(submission, std::move(onAnswer)); })
                         ->getApp()
                         .getId());
}

AppReport Cluster::status(const AppId& app) {
  return AppReport(
      call(Message::build([&](Draft out) { app.write(out.initWatchApp().initApp()); }))->getApp());
}

AppReport Cluster::await(const AppId& app) {
  runUntil([&, key = keys::app(app.number)] {
    return isFinished(disk_->get(key)->getApp().getReport());
  });
  return status(app);
}

void Cluster::killApp(const AppId& app) {
  call(Message::build([&](Draft out) { app.write(out.initKill()); }));
}

void Cluster::move(const AppId& app, const std::string& queue) {
  call(Message::build([&](Draft out) {
    app.write(out.initMove().initApp());
    out.getMove().setQueue(queue);
  }));
}

void Cluster::reload(const std::string& toml) {
  call(
      Message::build([&](Draft out) { out.setReload(*Config::parse({"config", toml}).settings); }));
}

std::string Cluster::why(const AppId& app) {
  return str(call(Message::build([&](Draft out) { app.write(out.initWhy()); }))
                 ->getExplanation()
                 .getText());
}

bool Cluster::step(Duration limit) {
  while (!actions_.empty() && actions_.begin()->first <= steps_) {
    actions_.extract(actions_.begin()).mapped()();
  }
  ++steps_;
  const bool more = stage_.timeline.step(limit);
  if (!stage_.violation.empty()) {
    throw Error("{}", stage_.violation);
  }
  return more;
}

void Cluster::runFor(Duration duration) {
  for (const Duration end = stage_.timeline.now() + duration; step(end);) {
  }
}

void Cluster::runUntil(const std::function<bool()>& done, Duration limit) {
  for (const Duration end = stage_.timeline.now() + limit; !done();) {
    if (!step(end)) {
      throw Error("what was awaited had not happened after {} of simulated time",
                  durationText(limit));
    }
  }
}

void Cluster::settle(Duration limit) {
  const auto unrest = [this] {
    return !calls_.empty() ? "a request has no answer"
                           : (running() > 0 ? "a container is still running" : checker_.unrest());
  };
  for (const Duration end = stage_.timeline.now() + limit; !unrest().empty(); runFor(kTick)) {
    if (stage_.timeline.now() > end) {
      throw Error("the cluster never came to rest: {}", unrest());
    }
  }
}

void Cluster::kill(const std::string& process) {
  for (Machine& machine : machines_) {
    if (process == machine.keeperName()) {
      machine.killKeeper();
      return;
    }
  }
  if (const auto victim = stage_.find(process)) {
    victim->kill();
    victim->onExit(kKilledStatus);
  }
}

void Cluster::start(const std::string& process) {
  if (process == "manager" && !stage_.find(process)) {
    startManager();
  }
  for (Machine& machine : machines_) {
    if (process == machine.name()) {
      machine.start();
    }
  }
}

void Cluster::mute(const std::string& process) {
  if (const auto victim = stage_.find(process)) {
    victim->muted = true;
  }
}

void Cluster::failOver() {
  if (const auto former = stage_.find("manager")) {
    former->onCrash = [](const Error&) {};
    formerManagers_.push_back(former);
  }
  startManager();
  for (const auto& [name, process] : stage_.processes) {
    process->searchForSuccessor();
  }
}

void Cluster::mend() {
  actions_.clear();
  stage_.doomedActors.clear();
  stage_.network.healAll();
  disk_->repair();
  for (const auto& process : std::exchange(formerManagers_, {})) {
    process->kill();
  }
  start("manager");
  for (Machine& machine : machines_) {
    machine.clearFaults();
    machine.start();
  }
}

size_t Cluster::running() const {
  size_t count = 0;
  for (const Machine& machine : machines_) {
    count += machine.running();
  }
  return count;
}

size_t Cluster::runningOn(const std::string& node) const {
  const auto machine = std::ranges::find(machines_, node, &Machine::name);
  return machine == machines_.end() ? 0 : machine->running();
}

std::vector<TaskReport> Cluster::results(const AppId& app) const {
  std::vector<TaskReport> tasks;
  disk_->scan(keys::results(app.number), keys::endOf(keys::results(app.number)),
              [&](const std::string&, const Record& record) {
                tasks.emplace_back(record->getTask());
                return true;
              });
  std::ranges::sort(tasks, {}, [](const TaskReport& task) { return task->getIndex(); });
  return tasks;
}

Submission batch(uint32_t tasks, const std::string& command) {
  return {.master = wire::MasterKind::BATCH,
          .command = {absl::StrSplit(command, ' ')},
          .batch = {.firstTask = 1, .tasks = tasks}};
}

Submission managed(const std::string& master) {
  return {.command = {{master}}, .size = {100, 128}};
}

Message drainRequest(const std::string& node, Duration deadline) {
  return Message::build([&](Draft out) {
    out.initDrainNode().setNode(node);
    out.getDrainNode().setDeadlineMs(deadline.count());
  });
}

}  // namespace heddle::sim
