#include <csignal>

#include <unistd.h>

#include "actors/manager/keys.hpp"
#include "actors/model/error.hpp"
#include "apps/heddle/commands.hpp"
#include "runtime/auth/authority.hpp"
#include "runtime/auth/gate.hpp"
#include "runtime/config/config.hpp"
#include "runtime/exec/process.hpp"
#include "runtime/exec/relay.hpp"
#include "runtime/host/supervisor.hpp"
#include "runtime/net/logging.hpp"
#include "runtime/store/manager_cast.hpp"
#include "runtime/store/sqlite_database.hpp"

namespace heddle::cli {
namespace {

constexpr const char* kUsualAddress = "127.0.0.1:7420";
constexpr size_t kActorThreads = 3;  // One of them may be waiting for the disk.
constexpr mode_t kOpenSocket = 0666;

struct Listener {
  kj::Own<kj::ConnectionReceiver> receiver;
  std::string address;
};

Listener listenOn(EventLoop& loop, const std::string& address) {
  try {
    auto receiver = loop.wait(loop.network().parseAddress(address.c_str()).then([](auto parsed) {
      return parsed->listen();
    }));
    const std::string bound =
        fmt::format("{}:{}", address.substr(0, address.rfind(':')), receiver->getPort());
    return {std::move(receiver), bound};
  } catch (const Error& error) {
    throw Error("cannot listen on {}: {}; change manager.listen", address, error.what());
  }
}

// Running containers know the last address, so it is kept if at all possible.
Listener listenOnLoopback(EventLoop& loop, const Home& home) {
  const std::string last =
      std::filesystem::exists(home.lastAddress()) ? readFile(home.lastAddress(), limits::kMib) : "";
  Listener listener;
  try {
    listener = listenOn(loop, last.empty() ? kUsualAddress : last);
  } catch (const Error&) {
    listener = listenOn(loop, "127.0.0.1:0");
  }
  if (listener.address != last) {
    replaceFile(home.lastAddress(), listener.address);
  }
  return listener;
}

Owned<wire::Keys> loadKeys(SqliteDatabase& database) {
  if (!database.get(keys::kSecrets)) {
    database.put(keys::kSecrets, Record::build([](auto out) { out.setKeys(*createKeys()); }));
  }
  return Owned<wire::Keys>(database.get(keys::kSecrets)->getKeys());
}

uint64_t lastChangeOf(const std::vector<std::string>& files) {
  std::chrono::milliseconds latest{0};
  for (const std::string& file : files) {
    const auto changed = std::chrono::file_clock::to_sys(std::filesystem::last_write_time(file));
    latest =
        std::max(latest, std::chrono::ceil<std::chrono::milliseconds>(changed.time_since_epoch()));
  }
  return latest.count();
}

std::vector<Member> castFromStore(const Home& home, const manager::Settings& settings,
                                  std::vector<std::string>& admins) {
  const auto database = std::make_shared<SqliteDatabase>(home.store());
  const auto snapshot = std::make_shared<manager::Snapshot>(takeOver(*database));
  database->inputs().eraseAllBut(inputsInUse(snapshot->records));
  admins = strings(manager::configInForce(settings, *snapshot)->getAdmins());
  return managerCast(database, snapshot, settings);
}

}  // namespace

std::vector<std::string> configFiles(const Home& home, const DaemonOptions& daemon) {
  const bool hasOwn = daemon.config.empty() && std::filesystem::exists(home.config());
  return hasOwn ? std::vector<std::string>{home.config()} : daemon.config;
}

int runManager(const DaemonOptions& daemon) {
  const Home home = Home::own();
  home.create();
  const auto files = configFiles(home, daemon);
  const Config config = Config::load(files);
  const std::string listen = str(config.settings->getListen());
  const std::string advertise = str(config.settings->getAdvertise());
  const PidFile running(home.pidFile("manager"), "a manager");
  startLogging(daemon.logLevel, daemon.logFile);
  raiseDescriptorLimit();
  std::ignore =
      std::signal(SIGXFSZ, SIG_IGN);  // A file size limit is then a failed write, not death.
  EventLoop::captureInterrupts();
  EventLoop loop;

  // Stays open, so that a restart on a full disk need not create SQLite's side files again.
  SqliteDatabase database(home.store());
  const auto secrets = loadKeys(database);
  Listener tcp = listen.empty() ? listenOnLoopback(loop, home) : listenOn(loop, listen);
  const manager::Settings settings{
      config.settings, lastChangeOf(files), std::string(view(secrets->getSigningKey())),
      advertise.empty() ? tcp.address : advertise, str(secrets->getAuthority())};
  for (const std::string& notice : config.notices) {
    log(Level::kWarning, "config", notice);
  }

  std::vector<std::string> admins;
  Supervisor supervisor(loop, kActorThreads, Supervisor::OnCrash::kRestart,
                        [&] { return castFromStore(home, settings, admins); });
  supervisor.onLocalMessage = [&](const Message& reload) {
    admins = strings(reload->getReload().getAdmins());
  };
  Relay relay(loop, home.managerFolder());
  Gate gate(loop, secrets, admins,
            [&](kj::Own<Connection> connection, const Owned<wire::Identity>& who, bool bulk) {
              return bulk ? relay.serve(std::move(connection), who)
                          : supervisor.attach(std::move(connection), who);
            });
  gate.serveTls(std::move(tcp.receiver));
  gate.serveLocal(listenOnPath(loop, home.socket(), kOpenSocket));
  unlink(home.stoppedMark().c_str());
  const auto removeSocket = kj::defer([&] { unlink(home.socket().c_str()); });
  log(Level::kInfo, "manager",
      fmt::format("listening on {} and {}", tcp.address, home.socket().string()));
  return loop.wait(
      supervisor.exitStatus().exclusiveJoin(loop.onInterrupt().then([] { return 0; })));
}

}  // namespace heddle::cli
