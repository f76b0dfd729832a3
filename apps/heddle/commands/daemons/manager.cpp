// `heddle manager`.

#include <csignal>
#include <fstream>
#include <thread>

#include <unistd.h>

#include <absl/strings/str_split.h>

#include "actors/manager/state/configuration.hpp"
#include "actors/model/error.hpp"
#include "apps/heddle/commands/manager_program.hpp"
#include "apps/heddle/daemons/daemon.hpp"
#include "apps/heddle/daemons/gateway_process.hpp"
#include "apps/heddle/daemons/machine.hpp"
#include "apps/heddle/daemons/web.hpp"
#include "runtime/auth/gate.hpp"
#include "runtime/config/config.hpp"
#include "runtime/hadoop/config/load.hpp"
#include "runtime/host/supervisor.hpp"
#include "runtime/manager/election/election.hpp"
#include "runtime/manager/inbox.hpp"
#include "runtime/manager/manager_actors.hpp"
#include "runtime/manager/network_threads.hpp"
#include "runtime/manager/relay_thread.hpp"
#include "runtime/manager/standby.hpp"
#include "runtime/net/descriptor_budget.hpp"
#include "runtime/net/repair.hpp"
#include "runtime/net/sockets.hpp"
#include "runtime/os/logging.hpp"
#include "runtime/os/process.hpp"
#include "runtime/os/scratch_folder.hpp"
#include "runtime/store/backup/backup.hpp"

namespace heddle::cli {
namespace {

constexpr const char* kUsualAddress = "127.0.0.1:7420";
constexpr size_t kActorThreads = 3;  // One of them may be waiting for the disk.
constexpr mode_t kOpenSocket = 0666;

uint64_t lastChangeOf(const std::vector<std::string>& files) {
  std::chrono::milliseconds latest{0};
  for (const std::string& file : files) {
    const auto changed = std::chrono::file_clock::to_sys(std::filesystem::last_write_time(file));
    latest =
        std::max(latest, std::chrono::ceil<std::chrono::milliseconds>(changed.time_since_epoch()));
  }
  return latest.count();
}

// One manager, from standing by to the end of its term. With SQLite it leads at once, and for ever.
class ManagerDaemon {
public:
  ManagerDaemon(EventLoop& loop, StorePlace place, manager::Settings settings)
      : loop_(loop),
        place_(std::move(place)),
        settings_(std::move(settings)),
        audit_(place_.home.logFile("audit")) {}

  int run() {
    if (!awaitStore()) {
      return 0;
    }
    Listener tcp = listenAsSet(str(settings_.config->getListen()), "manager.listen",
                               place_.home.lastAddress(), kUsualAddress);
    Web web(place_.home, *authority_, *settings_.config);
    settings_.httpUrl = web.url();
    settings_.listening = tcp.address;
    settings_.issuer.address =
        settings_.config->hasAdvertise() ? str(settings_.config->getAdvertise()) : tcp.address;
    const DescriptorBudget budget(
        descriptorLimit(), web.url().empty() ? 0 : settings_.config->getHttp().getConnections());
    network_.emplace(tasks_, settings_.config->getNetworkThreads());
    gate_.emplace(loop_, *authority_, settings_.issuer, settings_.config, settings_.host, audit_,
                  budget.gate);
    if (!place_.inEtcd()) {
      lead();
    }
    gate_->serveTls(loop_.descriptors().wrapListenSocketFd(std::move(tcp.socket)),
                    [this](const auto& arrival) { return network_->greet(arrival); });
    listenLocally();
    unlink(place_.home.stoppedMark().c_str());
    const auto removeSocket = kj::defer([&] { unlink(place_.home.socket().c_str()); });
    log(Level::kInfo, "manager",
        fmt::format("listening on {} and {}", tcp.address, place_.home.socket().string()));
    web.serve(settings_, gauges_, budget.http, place_.inputsFolder() / "overview-history");
    announceReadiness();
    const auto countRefusals = kj::defer([&] { audit_.writeFolded(); });
    Tasks upkeep;
    upkeep.add(keepRepairing(loop_, place_.home.root, [this] { repairHome(); }));
    upkeep.add(keepCountingRefusals());
    const int status = loop_.wait(
        (place_.inEtcd() ? serveOneTerm() : supervisor_->exitStatus())
            .exclusiveJoin(
                loop_.onInterrupt().exclusiveJoin(tasks_.untilFailure()).then([] { return 0; })));
    restoreDisplacedStore();
    return status;
  }

private:
  void listenLocally() {
    gate_->serveLocal(listenOnPath(loop_, place_.home.socket(), kOpenSocket));
  }

  kj::Promise<void> keepCountingRefusals() {
    return loop_.after(AuditLog::kFoldingTime).then([this] {
      audit_.writeFolded();
      return keepCountingRefusals();
    });
  }

  void repairHome() {
    if (!std::filesystem::is_socket(place_.home.socket())) {
      place_.home.create();
      listenLocally();
    }
    if (place_.inEtcd()) {
      return;
    }
    // The restart puts the store back, or else ends the process with the cause.
    try {
      if (displacedStore() != nullptr) {
        throw Error("{} was deleted or replaced while in use", place_.home.store().string());
      }
      place_.checkAgainstMark(*database_);
    } catch (const Error& error) {
      supervisor_->restart(error.what());
    }
  }

  [[nodiscard]] const SqliteDatabase* displacedStore() const {
    const auto* file = dynamic_cast<const SqliteDatabase*>(database_.get());
    return file != nullptr && file->isDisplaced() ? file : nullptr;
  }

  // Nothing that was acknowledged is lost: this process still has the files open.
  void restoreDisplacedStore() {
    if (const SqliteDatabase* displaced = displacedStore()) {
      const Path found = rewriteStore(*displaced, place_.home, wallClockMs());
      database_ = place_.open();
      log(Level::kError, "manager",
          fmt::format("wrote {} again, from the files that it had open{}",
                      place_.home.store().string(),
                      found.empty() ? "" : "; what was in its place is now in " + found.string()));
    }
  }

  // False if it is told to stop first.
  bool awaitStore() {
    const auto removeNote = kj::defer([&] { unlink(place_.home.waitingNote().c_str()); });
    place_.onUpgrade = [this](const std::string& progress) { noteWaiting(progress); };
    bool stopped = false;
    while (!stopped && !prepare()) {
      loop_.wait(
          loop_.after(std::chrono::milliseconds(200)).exclusiveJoin(loop_.onInterrupt().then([&] {
            stopped = true;
          })));
    }
    return !stopped;
  }

  // False while etcd is away.
  bool prepare() {
    try {
      // Stays open, so that a restart on a full disk need not create SQLite's side files again.
      database_ = place_.open();
      const auto keys = place_.prepare(*database_);
      settings_.issuer.signingKey = view(keys->getSigningKey());
      settings_.issuer.authority = authority_.emplace(keys).certificate();
      place_.remember();
      return true;
    } catch (const EtcdSilent& silence) {
      database_.reset();
      noteWaiting(silence.what());
      return false;
    }
  }

  void noteWaiting(const std::string& why) const {
    log(Level::kWarning, "manager", why);
    replaceFile(place_.home.waitingNote(), why, kPublicFile);
    announceReadiness();  // It may wait for longer than a start is allowed to take.
  }

  kj::Promise<int> serveOneTerm() {
    log(Level::kInfo, "manager", "standing by");
    standby_.emplace(dynamic_cast<EtcdDatabase&>(*database_));
    election_.emplace(loop_, place_.etcd, settings_.listening, settings_.issuer,
                      place_.home.managerFolder() / "candidate");
    gate_->term = election_->term();
    gate_->confirmTerm = [this] { return election_->confirm(); };
    return election_->won()
        .then([this] {
          log(Level::kInfo, "manager", "elected leader");
          lead();
          return supervisor_->exitStatus().exclusiveJoin(election_->lost().then(
              [](const std::string& why) -> kj::Promise<int> { return failure(why); }));
        })
        .catch_([this](kj::Exception&& why) -> int { standByAgain(describe(why)); });
  }

  // Starts this program afresh, so that nothing of the old term can linger.
  [[noreturn]] void standByAgain(const std::string& why) {
    log(Level::kWarning, "manager", "no longer the leader: " + why);
    audit_.writeFolded();
    if (election_->leads()) {
      std::this_thread::sleep_for(std::chrono::seconds(1));  // Whatever failed may do so again.
      election_.reset();
    }
    overwrite(place_.home.deposedMark(), why, kPublicFile);
    std::vector<std::string> arguments = absl::StrSplit(procFile(getpid(), "cmdline"), '\0');
    arguments.pop_back();
    execv(program_.c_str(), pointersTo(arguments).data());
    _exit(1);
  }

  void lead() {
    SupervisorExtras extras{gauges_, network_->ports()};
    if (election_) {
      extras.mayTransmit = election_->fence();
    }
    supervisor_.emplace(
        loop_, kActorThreads, Supervisor::OnCrash::kRestart, [this] { return actorsFromStore(); },
        std::move(extras));
    supervisor_->onLocalMessage = [this](const Message& news) { onMessage(*news); };
    const bool losesFiles = place_.inEtcd() && !place_.etcd->hasSharedFolder();
    relay_.emplace(tasks_, place_.inputsFolder(), !losesFiles, inForce_, audit_, *supervisor_);
    gate_->open([this](const Gate::Entrant& entrant) {
      return entrant.kind == ConnectionKind::kBulk ? relay_->serve(entrant) : attach(entrant);
    });
  }

  // At first that of the standby, which has its replica open and its connection to etcd.
  std::shared_ptr<DurableDatabase> openAsLeader() {
    if (!election_) {
      return place_.open();
    }
    standby_.reset();
    auto database = database_ ? std::move(database_) : place_.open();
    dynamic_cast<EtcdDatabase&>(*database).leadAs(election_->candidate());
    return database;
  }

  // A local peer has no TLS to spread, and stays on this thread.
  Gate::Admitted attach(const Gate::Entrant& entrant) {
    const size_t loop = entrant.isLocal ? 0 : supervisor_->nextNetworkLoop();
    const Handover handover(supervisor_->portOf(loop), entrant);
    Gate::Admitted admitted{handover.control,
                            supervisor_->attachOn(loop, handover.open, entrant.who)};
    if (entrant.kind == ConnectionKind::kAgent && entrant.who->getRole() == wire::Role::NODE) {
      relay_->track(str(entrant.who->getName()), admitted);
    }
    return admitted;
  }

  std::vector<Member> actorsFromStore() {
    restoreDisplacedStore();
    const std::shared_ptr database = openAsLeader();
    place_.checkAgainstMark(*database);
    // Listed first, so that a manager which is deposed meanwhile erases none of its successor's.
    const auto inputs = database->inputs().names();
    const auto snapshot = std::make_shared<manager::Snapshot>(takeOver(*database));
    place_.checkAgainstMark(*database);  // To note the new epoch.
    const auto inUse = inputsInUse(snapshot->records);
    for (const std::string& name : inputs) {
      if (!inUse.contains(name) && snapshot->writeError.empty() &&
          (!election_ || election_->leads())) {
        database->inputs().erase(name);
      }
    }
    std::set<std::string> serials;
    for (const Record& record : snapshot->records) {
      if (record->isCredential()) {
        serials.insert(str(record->getCredential().getHolder().getSerial()));
      }
    }
    gate_->setCredentials(std::move(serials));
    configure(*manager::configInForce(settings_, *snapshot));
    return managerActors(database, snapshot, settings_);
  }

  void configure(wire::Config::Reader config) {
    inForce_ = Owned<wire::Config>(config);
    gate_->configure(config);
    if (relay_) {
      relay_->configure(inForce_);
    }
  }

  void onMessage(Received news) {
    switch (kindIn<ProcessFromManager>(news)) {
      case ProcessFromManager::RELOAD: configure(news.getReload()); break;
      case ProcessFromManager::AUDIT: audit_.record(news.getAudit()); break;
      case ProcessFromManager::CREDENTIAL_ADDED:
        gate_->addCredential(str(news.getCredentialAdded()));
        break;
      case ProcessFromManager::CREDENTIAL_REMOVED:
        gate_->removeCredential(str(news.getCredentialRemoved()));
        break;
      case ProcessFromManager::UPLOAD: relay_->dropUpload(str(news.getUpload().getKey())); break;
    }
  }

  EventLoop& loop_;
  TaskLoop tasks_{loop_};
  StorePlace place_;
  manager::Settings settings_;
  Owned<wire::Config> inForce_;  // Once it leads.
  AuditLog audit_;
  std::shared_ptr<MailboxGauges> gauges_ = managerGauges();
  Path program_ = ownProgram();
  std::unique_ptr<DurableDatabase> database_;
  std::optional<Standby> standby_;  // It alone uses `database_` while it lasts.
  std::optional<Authority> authority_;
  std::optional<Election>
      election_;  // Outlasts the actors, so that they stop before another leads.
  std::optional<Supervisor> supervisor_;
  // These end before the supervisor, since they hold its mailbox.
  std::optional<NetworkThreads> network_;
  std::optional<RelayThread> relay_;
  std::optional<Gate> gate_;
};

}  // namespace

int runManager(const DaemonOptions& daemon) {
  const Home home = Home::own();
  home.create();
  const auto files = configFiles(home, daemon);
  const Config config = loadConfig(files);
  PidFile running(home.pidFile("manager"), "a manager");
  if (!config.settings->getEtcd().hasMembers() && std::filesystem::exists(home.etcdSettings())) {
    throw Error(
        "this manager's cluster is in etcd, and its configuration names no store; set that, or "
        "delete {} to begin another cluster",
        home.etcdSettings().string());
  }

  ScratchFolder::removeAbandoned(home.managerFolder());

  std::ignore =
      std::signal(SIGXFSZ, SIG_IGN);  // A file size limit is then a failed write, not death.
  startLogging(daemon.logLevel, daemon.logFile);
  keepRecentLog(home.managerFolder() / "recent-log");
  for (const std::string& notice : config.notices) {
    log(Level::kWarning, "config", notice);
  }
  raiseDescriptorLimit();
  EventLoop::captureInterrupts();
  EventLoop loop;
  Tasks upkeep;
  upkeep.add(superviseGateway(loop, home, daemon, config.settings->getGateway()));
  upkeep.add(keepRepairing(loop, home.root, [&] {
    home.create();
    running.renew();
  }));
  return ManagerDaemon(
             loop, {home, EtcdSettings(config.settings->getEtcd())},
             {.config = config.settings, .configTime = lastChangeOf(files), .host = hostName()})
      .run();
}

}  // namespace heddle::cli
