#include <csignal>

#include <sched.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "actors/node/agent.hpp"
#include "apps/heddle/commands.hpp"
#include "runtime/auth/accounts.hpp"
#include "runtime/auth/dial.hpp"
#include "runtime/exec/log_server.hpp"
#include "runtime/exec/process.hpp"
#include "runtime/host/supervisor.hpp"
#include "runtime/net/logging.hpp"

namespace heddle::cli {
namespace {

std::string hostName() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

Owned<wire::NodeSpec> specOf(const NodeOptions& options) {
  const Resources machine = machineSize();
  return Owned<wire::NodeSpec>::build([&](auto out) {
    out.setName(options.name);
    out.setRack(options.rack);
    out.setLabel(options.label);
    out.setHost(hostName());
    Resources{options.size.milliCores > 0 ? options.size.milliCores : machine.milliCores,
              options.size.memoryMib > 0 ? options.size.memoryMib : machine.memoryMib,
              options.size.named}
        .write(out.initCapacity());
    if (geteuid() != 0) {
      out.setOnlyUser(accountOf(geteuid()).name);
    }
  });
}

// Connects to the node's keeper, and starts one whenever there is none.
class KeeperDial {
public:
  KeeperDial(EventLoop& loop, NodeFolder folder) : loop_(loop), folder_(std::move(folder)) {
    std::ignore = std::signal(SIGCHLD, SIG_IGN);  // So that a dead keeper leaves no zombie.
  }

  kj::Promise<kj::Own<Connection>> operator()() {
    if (auto connection = connectToPath(loop_, folder_.keeperSocket());
        connection.get() != nullptr) {
      return connection;
    }
    if (!started_ || started_->waitForExit({})) {
      started_ = Process::open(spawnDaemon({program_, "keeper", folder_.root}, {}));
    }
    return unreachable("it is starting");
  }

private:
  EventLoop& loop_;
  NodeFolder folder_;
  Path program_ = ownProgram();  // Now, while it still names this file and not a replaced one.
  std::optional<Process> started_;
};

}  // namespace

Resources machineSize() {
  cpu_set_t cores;
  check(sched_getaffinity(0, sizeof(cores), &cores), "count the machine's cores");
  struct sysinfo machine{};
  sysinfo(&machine);
  return {int64_t{CPU_COUNT(&cores)} * 1000,
          static_cast<int64_t>(machine.totalram * machine.mem_unit / limits::kMib)};
}

void enrolNode(Client& client, const std::string& name) {
  const Credential credential(
      client.call([&](Draft out) { out.setEnrolNode(name); })->getCredential());
  const NodeFolder folder = client.home().node(name);
  makeFolder(folder.root, kPrivateFolder);
  if (!std::filesystem::exists(folder.credential()) ||
      readFile(folder.credential(), limits::kMib) != credential.bytes()) {
    replaceFile(folder.credential(), credential.bytes());
  }
}

int runNode(const DaemonOptions& daemon, NodeOptions options) {
  options.name = options.name.empty() ? hostName() : options.name;
  for (const std::string& name :
       {options.name, options.rack, options.label.empty() ? "none" : options.label}) {
    if (!isPlainName(name) || name == "manager") {
      throw Error(
          "'{}' cannot name a node, rack or label; use letters, digits, '-', '_' and '.', and not "
          "'manager'",
          name);
    }
  }
  const Home home = Home::own();
  const NodeFolder folder = home.node(options.name);
  if (!std::filesystem::exists(folder.credential())) {
    Client client(home);
    enrolNode(client, options.name);
  }
  home.create();
  makeFolder(folder.logs(), kPrivateFolder);
  const PidFile running(home.pidFile(options.name), "the node " + options.name);
  startLogging(daemon.logLevel, daemon.logFile);
  EventLoop::captureInterrupts();
  EventLoop loop;

  const std::string key(view(readCredential(folder.credential())->getNodeKey()));
  Supervisor supervisor(loop, 1, Supervisor::OnCrash::kRestart, [spec = specOf(options), key] {
    return std::vector<Member>{{Address::kMain, "node", [spec, key](Context& context) {
                                  return std::make_unique<node::Agent>(context, spec, key);
                                }}};
  });
  // Read afresh each time: `heddle up` rewrites it if the manager has had to change its port.
  const auto managerDial = [&](Lane lane) {
    return [&, lane] { return dialRemote(loop, readCredential(folder.credential()), lane); };
  };
  KeeperDial keeperDial(loop, folder);
  LogServer logs(loop, folder.logs());
  Tasks connections;
  connections.add(supervisor.keepAttached(std::ref(keeperDial), wire::Role::KEEPER));
  connections.add(supervisor.keepAttached(managerDial(Lane::kControl), wire::Role::MANAGER));
  connections.add(keepDialling(
      loop, "the manager's relay", managerDial(Lane::kBulk),
      [&](kj::Own<Connection> connection) { return logs.serve(std::move(connection)); }));
  return loop.wait(
      supervisor.exitStatus().exclusiveJoin(loop.onInterrupt().then([] { return 0; })));
}

}  // namespace heddle::cli
