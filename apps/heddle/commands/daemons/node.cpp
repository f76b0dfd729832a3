// `heddle node`, and the commands that a node starts.

#include <csignal>

#include <unistd.h>

#include "actors/codec/decode.hpp"
#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "actors/node/agent.hpp"
#include "apps/heddle/commands/commands.hpp"
#include "apps/heddle/daemons/daemon.hpp"
#include "apps/heddle/daemons/enrolment.hpp"
#include "apps/heddle/daemons/gateway_process.hpp"
#include "apps/heddle/daemons/machine.hpp"
#include "apps/heddle/daemons/node_cpus.hpp"
#include "apps/heddle/daemons/node_gpus.hpp"
#include "runtime/auth/dial.hpp"
#include "runtime/config/config.hpp"
#include "runtime/hadoop/config/load.hpp"
#include "runtime/host/inline_supervisor.hpp"
#include "runtime/net/frame.hpp"
#include "runtime/net/repair.hpp"
#include "runtime/node/files/fetchers.hpp"
#include "runtime/node/files/node_variables.hpp"
#include "runtime/node/images/tool_environment.hpp"
#include "runtime/node/keeper_process.hpp"
#include "runtime/node/logs/log_server.hpp"
#include "runtime/os/accounts.hpp"
#include "runtime/os/logging.hpp"
#include "runtime/os/process.hpp"

namespace heddle::cli {
namespace {

struct NodeOptions {
  std::string name;
  std::string rack = "default-rack";
  std::string label;
  Resources size;  // A zero dimension: the machine's.
  std::string cpus;
  GpuOptions gpus;
  std::optional<std::string> join;
  bool enrolOnly = false;
  bool noKeeper = false;  // A service manager starts the keeper.
};

Owned<wire::NodeSpec::Gateway> readGatewayAddress(const Path& file) {
  const std::string bytes = readFile(file, limits::kMib);
  try {
    return decode<wire::NodeSpec::Gateway>(bytes);
  } catch (const Error&) {
    throw Error("{} is damaged; restart Hadoop's gateway, which writes it again", file.string());
  }
}

Owned<wire::NodeSpec> specOf(const NodeOptions& options, wire::NodeSettings::Reader settings,
                             const NodeFolder& folder) {
  Resources machine = machineSize();
  if (const int64_t cpus = settings.getCpus().size(); cpus > 0) {
    machine.milliCores = std::min(machine.milliCores, cpus * 1000);
  }
  return Owned<wire::NodeSpec>::build([&](auto out) {
    out.setName(options.name);
    out.setRack(options.rack);
    out.setLabel(options.label);
    out.setHost(hostName());
    Resources{options.size.milliCores > 0 ? options.size.milliCores : machine.milliCores,
              options.size.memoryMib > 0 ? options.size.memoryMib : machine.memoryMib,
              options.size.named}
        .write(out.initCapacity());
    if (std::filesystem::exists(folder.gatewayAddress())) {
      out.setGateway(*readGatewayAddress(folder.gatewayAddress()));
    }
    if (geteuid() != 0) {
      out.setOnlyUser(accountOf(geteuid()).name);
    }
  });
}

Owned<wire::NodeSettings> settingsOf(const Config& config, const NodeOptions& options) {
  return Owned<wire::NodeSettings>(config.settings->getNode()).with([&](auto out) {
    node::writeTopology(cpusOfNode(options.cpus), out);
    divideFetchers(config.settings->getNode().getFetchers(), out);
  });
}

// Connects to the node's keeper, and starts one whenever there is none.
class KeeperDial {
public:
  KeeperDial(EventLoop& loop, NodeFolder folder, bool starts)
      : loop_(loop), folder_(std::move(folder)), starts_(starts) {
    std::ignore = std::signal(SIGCHLD, SIG_IGN);  // So that a dead keeper leaves no zombie.
  }
  KeeperDial(const KeeperDial&) = delete;
  KeeperDial& operator=(const KeeperDial&) = delete;

  // A keeper that is still starting has no containers, and may not hold its pid file yet. `heddle
  // down` would then miss it, and it would run on for ever.
  ~KeeperDial() {
    if (started_ && starting_) {
      started_->signal(SIGKILL);
    }
  }

  kj::Promise<kj::Own<Connection>> operator()() {
    if (auto connection = connectToPath(loop_, folder_.keeperSocket());
        connection.get() != nullptr) {
      starting_ = false;
      return connection;
    }
    if (!starts_) {
      return unreachable("it is not running; start 'heddle keeper'");
    }
    if (!started_ || started_->waitForExit({})) {
      started_ = Process::open(spawnDaemon({program_, "keeper", folder_.root}, {}));
      starting_ = true;
    }
    return unreachable("it is starting");
  }

private:
  EventLoop& loop_;
  NodeFolder folder_;
  bool starts_;
  Path program_ = ownProgram();  // Now, while it still names this file and not a replaced one.
  std::optional<Process> started_;
  bool starting_ = false;  // No keeper has answered since `started_` was spawned.
};

void saveRenewal(const NodeFolder& folder, wire::Credential::Reader renewed) {
  try {
    saveCredential(folder, Credential(renewed));
  } catch (const Error& error) {
    log(Level::kError, "node", error.what());  // It comes again at the next registration.
  }
}

// Read afresh each time: it is renewed, and `heddle up` rewrites it if the manager's port changes.
// If the file is lost or damaged, the last one that was read takes its place.
const Credential& rereadCredential(const NodeFolder& folder, Credential& last) {
  try {
    last = readCredential(folder.credential());
  } catch (const Error&) {
    makeFolder(folder.root, kPrivateFolder);
    saveCredential(folder, last);
  }
  return last;
}

// Dials the manager for the agent, and tells the agent if the node has been revoked.
Dial reportingRevocation(Dial dial, InlineHost& agent) {
  return [dial = std::move(dial), &agent] {
    return dial().catch_([&agent](kj::Exception&& why) -> kj::Promise<kj::Own<Connection>> {
      if (errorIn(why).code() == ErrorCode::kRevoked) {
        agent.deliver(Address::kProcesses, Message::build([](Draft out) { out.setNodeStale(); }));
      }
      return std::move(why);
    });
  };
}

void requirePlainNames(const NodeOptions& options) {
  for (const std::string& name :
       {options.name, options.rack, options.label.empty() ? "none" : options.label}) {
    if (!isPlainName(name) || name == "manager") {
      throw Error(
          "'{}' cannot name a node, rack or label; use letters, digits, '-', '_' and '.', and not "
          "'manager'",
          name);
    }
  }
}

void ensureEnrolled(const Home& home, const NodeOptions& options) {
  if (options.join) {
    joinCluster(home, options.name, *options.join, !options.enrolOnly);
  } else if (!std::filesystem::exists(home.node(options.name).credential())) {
    if (!std::filesystem::exists(home.socket())) {
      throw Error("{} has not joined a cluster; give --join what 'heddle admin join-token' prints",
                  options.name);
    }
    WireClient client(home);
    enrolNode(client, options.name);
  }
}

// Passes a Downloader's requests to the manager. Its stdin is the socket on which they come.
int download(const NodeFolder& node) {
  EventLoop loop;
  Session manager(
      loop,
      [&] { return dialRemote(loop, readCredential(node.credential()), ConnectionKind::kBulk); },
      Session::AtFirst::kWait);
  while (const auto request = readFrame(STDIN_FILENO)) {
    if (!writeFrame(STDIN_FILENO, loop.wait(manager.answerTo(*request)))) {
      break;
    }
  }
  return 0;
}

int runNode(Terminal& terminal, const DaemonOptions& daemon, NodeOptions options) {
  const Home home = Home::own();
  options.name = options.name.empty() ? usualNodeName(home) : options.name;
  requirePlainNames(options);
  check(access("/proc/thread-self/children", R_OK),
        "find containers' processes on a kernel without CONFIG_PROC_CHILDREN");
  const Config config = loadConfig(configFiles(home, daemon));
  const auto settings = settingsOf(config, options);
  NodeGpus gpus(options.gpus, *settings);
  const NodeFolder folder = home.node(options.name);
  home.create();
  ensureEnrolled(home, options);
  if (options.enrolOnly) {
    terminal.notice(fmt::format("{} has joined the cluster at {}", options.name,
                                view(readCredential(folder.credential())->getAddress())));
    return 0;
  }
  makeFolder(folder.logs(), kPrivateFolder);
  PidFile running(home.pidFile(options.name), "the node " + options.name);
  startLogging(daemon.logLevel, daemon.logFile);
  EventLoop::captureInterrupts();
  EventLoop loop;
  Tasks gateway;
  gateway.add(superviseGateway(loop, home, daemon, config.settings->getGateway(), options.name));
  if (config.settings->getNode().getFetchers().size() > 0) {
    saveVariablesForFetching(folder);
  }
  saveVariablesForPulling(folder);

  Credential credential = readCredential(folder.credential());
  const std::string key(view(credential->getNodeKey()));
  const auto spec = specOf(options, *settings, folder);
  const auto managerDial = [&](ConnectionKind kind) {
    return [&, kind] {
      return dialRemote(loop, [&] { return rereadCredential(folder, credential); }, kind);
    };
  };
  KeeperDial keeperDial(loop, folder, !options.noKeeper);
  LogServer logs(loop, folder, settings);
  InlineSupervisor agent(loop, "node", [&](InlineHost& host) {
    host.start<node::Agent>(node::withGpus(spec, gpus.all()), key,
                            node::withGpus(settings, gpus.all()));
    host.onLocalMessage = [&](const Message& order) {
      order->isServeLogs() ? logs.connect(managerDial(ConnectionKind::kBulk))
                           : saveRenewal(folder, order->getCredential());
    };
    host.keepAttached(std::ref(keeperDial), wire::Role::KEEPER);
    host.keepAttached(reportingRevocation(managerDial(ConnectionKind::kAgent), host),
                      wire::Role::MANAGER);
  });
  auto serving = agent.run();
  Tasks upkeep;
  upkeep.add(gpus.watch(loop, [&](const Message& found) { agent.post(found); }));
  upkeep.add(keepRepairing(loop, home.root, [&] {
    home.create();
    running.renew();
    rereadCredential(folder, credential);
  }));
  loop.wait(serving.exclusiveJoin(loop.onInterrupt()));
  return 0;
}

void addNode(Commands& commands) {
  auto& daemon = commands.make<DaemonOptions>();
  auto& options = commands.make<NodeOptions>();
  auto& command = commands.add("node", "Run a node in the foreground",
                               "heddle node --name big-1 --rack r1 --cores 8",
                               [&] { return runNode(commands.terminal(), daemon, options); });
  addDaemonOptions(command, daemon);
  command.add_option("--name", options.name, "The node's name (default: the host's)");
  command.add_option("--rack", options.rack, "The rack that it is in");
  command.add_option("--label", options.label, "Take only work that names this label");
  addNodeSize(command, options.size, options.gpus.count, "the node");
  command
      .add_option("--cpus", options.cpus,
                  "The CPUs for its containers, like 2-15, or 'shared' if other nodes use them too")
      ->type_name("LIST");
  addNames(command, "--gpu-devices", options.gpus.devices,
           "Its GPUs, as CUDA_VISIBLE_DEVICES names them");
  command.add_option("--gpu-part", options.gpus.part)->delimiter(',')->take_all()->group("");
  addConfigFiles(command, "--config", daemon.config);
  command
      .add_option("--join", options.join,
                  "Enrol with this join token, or with the one in this file; - reads stdin")
      ->type_name("TOKEN");
  command.add_flag("--enrol-only", options.enrolOnly, "Exit once enrolled");
  command.add_flag("--no-keeper", options.noKeeper,
                   "Leave starting 'heddle keeper' to a service manager");
}

}  // namespace

void addNodeAndKeeper(Commands& commands) {
  addNode(commands);

  auto& folder = commands.make<std::string>();
  const auto keep = [&folder] {
    runKeeper(folder.empty() ? Home::own().node(usualNodeName(Home::own())) : NodeFolder{folder});
    return 0;
  };
  auto& keeper = commands.add(
      "keeper", "Run the process that holds a node's containers; a node starts it by itself",
      "heddle keeper", keep);
  keeper.add_option("FOLDER", folder, "The node's folder (default: that of the node which joined)");

  auto& downloading = commands.add("download", "", "", [&] { return download({folder}); });
  downloading.group("");  // Only a node runs it, so the help leaves it out.
  downloading.add_option("FOLDER", folder)->required();

  const auto report = [] {
    reportCards();
    return 0;
  };
  commands.add(kReportCardsCommand, "", "", report).group("");
}

}  // namespace heddle::cli
