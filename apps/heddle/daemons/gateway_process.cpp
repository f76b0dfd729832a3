#include "apps/heddle/daemons/gateway_process.hpp"

#include <algorithm>
#include <csignal>
#include <numeric>
#include <optional>

#include <sys/wait.h>
#include <unistd.h>

#include <absl/strings/escaping.h>

#include "actors/codec/decode.hpp"
#include "actors/model/error.hpp"
#include "apps/heddle/daemons/gateway_sockets.hpp"
#include "apps/heddle/daemons/machine.hpp"
#include "apps/heddle/daemons/up_settings.hpp"
#include "apps/heddle/program.hpp"
#include "runtime/os/logging.hpp"
#include "runtime/os/process.hpp"

namespace heddle::cli {
namespace {

using Plan = Owned<wire::GatewayPlan>;

constexpr const char* kGatewayProgram = "heddle-gateway";
constexpr std::chrono::seconds kGatewayPatience{15};
constexpr std::chrono::milliseconds kGatewayLookPause{2};

Path gatewayDaemonPidFile(const Home& home) {
  return home.pidFile("hadoop-daemon");
}

std::string asArgument(const Plan& plan) {
  return absl::Base64Escape(std::string(plan.bytes()));
}

// For the manager's clients, these nodes, or both.
Plan planGateway(const Home& home, wire::GatewaySettings::Reader settings, bool servesClients,
                 const std::vector<std::string>& nodes, const std::string& logLevel) {
  return Plan::build([&](wire::GatewayPlan::Builder out) {
    using Clients = wire::GatewayPlan::Clients;
    const Path own = servesClients ? gatewayPidFile(home) : home.pidFile(nodes[0] + "-gateway");
    out.setSettings(settings);
    out.setClients(servesClients ? Clients::EVERY_USER : Clients::NONE);
    copyInto(out.initNodes(nodes.size()), nodes);
    out.setAnyPort(servesClients && !nodes.empty());
    out.setHome(home.root.string());
    out.setHost(hostName());
    out.setPidFile(own.string());
    out.setLogFile(home.logFile(own.stem()).string());
    out.setLogLevel(logLevel);
  });
}

[[noreturn]] void throwGatewayFailure(wire::GatewayPlan::Reader plan) {
  throw Error("Hadoop's gateway could not start: {}", lastLineOf(str(plan.getLogFile())));
}

// A gateway that ends with this process, which holds its sockets.
class GatewayProcess {
public:
  explicit GatewayProcess(const Plan& plan) : program_(siblingProgram(kGatewayProgram)) {
    // That of an earlier daemon still has the ports.
    if (const auto earlier = PidFile::holder(str(plan->getPidFile()))) {
      earlier->signal(SIGTERM);
      std::ignore = earlier->waitForExit(kGatewayPatience);
    }
    sockets_.emplace(*plan);
    std::vector<int> numbers(sockets_->descriptors().size());
    std::iota(numbers.begin(), numbers.end(), kFirstPassedDescriptor);
    plan_ = sockets_->withNumbers(numbers).with([](auto out) { out.setParent(getpid()); });
  }

  // Returns when it is ready. False if it could not start, and its log then says why.
  [[nodiscard]] bool tryStart() {
    process_ = Process::open(spawnDaemon({program_, asArgument(plan_)}, str(plan_->getLogFile()),
                                         sockets_->descriptors()));
    while (!PidFile::holder(str(plan_->getPidFile()))) {
      if (!process_ || process_->waitForExit(kGatewayLookPause)) {
        reap();
        return false;
      }
    }
    return process_.has_value();
  }

  void start() {
    if (!process_ && !tryStart()) {
      throwGatewayFailure(*plan_);
    }
  }

  // Starts it again whenever it dies.
  kj::Promise<void> keepRunning(EventLoop& loop) {
    const auto checkAlive = [this] {
      if (process_->waitForExit({})) {
        throw Error("Hadoop's gateway has died; see {}", view(plan_->getLogFile()));
      }
    };
    return kj::evalLater([this, &loop, checkAlive] {
             start();
             return loop.whenReadable(process_->descriptor(), checkAlive);
           })
        .catch_([&loop](kj::Exception&& why) {
          log(Level::kError, "gateway", describe(why));
          return loop.after(std::chrono::seconds(1));
        })
        .then([this, &loop] {
          reap();
          return keepRunning(loop);
        });
  }

  void stop() {
    if (process_) {
      process_->signal(SIGTERM);
      std::ignore = process_->waitForExit(kGatewayPatience);
      reap();
    }
  }

private:
  void reap() {
    if (process_) {
      waitpid(process_->pid(), nullptr, WNOHANG);
      process_.reset();
    }
  }

  Path program_;
  std::optional<GatewaySockets> sockets_;  // Always set, once constructed.
  Plan plan_;
  std::optional<Process> process_;
};

bool isGatewayServing(const Path& pidFile) {
  const auto holder = PidFile::holder(pidFile);
  return holder && !holder->dying();
}

kj::Promise<void> startAndKeepGateway(EventLoop& loop, const Plan& plan) {
  auto gateway = kj::heap<GatewayProcess>(plan);
  gateway->start();
  auto running = gateway->keepRunning(loop);
  return running.attach(std::move(gateway));
}

// The usual ports are for the gateway of `heddle up`, even while that is down.
Owned<wire::GatewaySettings> withFreePorts(const Owned<wire::GatewaySettings>& settings) {
  const std::string listen = str(settings->getListen());
  return settings.with([&](auto out) {
    out.setMasterPort(0);
    out.setListen(listen.substr(0, listen.rfind(':')) + ":0");
  });
}

}  // namespace

kj::Promise<void> superviseGateway(EventLoop& loop, const Home& home, const DaemonOptions& daemon,
                                   wire::GatewaySettings::Reader settings,
                                   const std::string& node) {
  if (daemon.noGateway || (node.empty() && PidFile::holder(gatewayDaemonPidFile(home)))) {
    return kj::READY_NOW;
  }
  if (const auto up = node.empty() ? std::nullopt : gatewayOfUp(home)) {
    if (std::ranges::count(up->nodes, node) > 0) {
      return kj::READY_NOW;
    }
    const bool hasOwn = settings.getEnabled() && !daemon.config.empty();
    const auto chosen =
        hasOwn ? Owned<wire::GatewaySettings>(settings) : withFreePorts(up->settings);
    const Plan plan = planGateway(home, *chosen, false, {node}, daemon.logLevel);
    return startAndKeepGateway(loop, plan.with([](auto out) { out.setAnyPort(true); }));
  }
  if (!settings.getEnabled()) {
    std::filesystem::remove(node.empty() ? home.yarnSite() : home.node(node).gatewayAddress());
    return kj::READY_NOW;
  }
  const auto nodes = node.empty() ? std::vector<std::string>() : std::vector{node};
  return startAndKeepGateway(loop,
                             planGateway(home, settings, node.empty(), nodes, daemon.logLevel));
}

bool startSharedGateway(const Home& home, wire::GatewaySettings::Reader settings,
                        const std::vector<std::string>& nodes) {
  const auto isReady = [&] {
    return isGatewayServing(gatewayDaemonPidFile(home)) && isGatewayServing(gatewayPidFile(home));
  };
  if (isReady()) {
    return false;
  }
  const Plan plan = planGateway(home, settings, true, nodes, "info");
  auto daemon = PidFile::holder(gatewayDaemonPidFile(home));
  if (!daemon || daemon->waitForExit(daemon->dying() ? kGatewayPatience : std::chrono::seconds())) {
    daemon = Process::open(
        spawnDaemon({ownProgram(), "gateway-daemon", asArgument(plan)}, str(plan->getLogFile())));
  }
  const auto giveUpAt = std::chrono::steady_clock::now() + (2 * kGatewayPatience);
  while (!isReady()) {
    if (!daemon || daemon->waitForExit(kGatewayLookPause) ||
        std::chrono::steady_clock::now() > giveUpAt) {
      throwGatewayFailure(*plan);
    }
  }
  return true;
}

int runGatewayDaemon(const std::string& encodedPlan) {
  std::string bytes;
  if (!absl::Base64Unescape(encodedPlan, &bytes)) {
    throw Error("only 'heddle up' runs this");
  }
  const Plan plan = decode<wire::GatewayPlan>(bytes);
  startLogging(str(plan->getLogLevel()), "");  // Its stderr is the gateway's log.
  EventLoop::captureInterrupts();
  EventLoop loop;
  GatewayProcess gateway(plan);
  if (!gateway.tryStart()) {
    return 1;
  }
  const PidFile ready(gatewayDaemonPidFile(Home{str(plan->getHome())}), "the gateway's daemon");
  loop.wait(loop.onInterrupt().exclusiveJoin(gateway.keepRunning(loop)));
  gateway.stop();
  return 0;
}

void becomeGateway(const Plan& plan) {
  const Path program = siblingProgram(kGatewayProgram);
  if (const auto other = PidFile::holder(str(plan->getPidFile()))) {
    throw Error("a gateway is already running, as process {}; its HADOOP_CONF_DIR is {}",
                other->pid(), Home{str(plan->getHome())}.hadoopConf().string());
  }
  const GatewaySockets sockets(*plan);
  for (const int descriptor : sockets.descriptors()) {
    check(fcntl(descriptor, F_SETFD, 0), "pass a socket on");
  }
  const std::vector<std::string> command{program,
                                         asArgument(sockets.withNumbers(sockets.descriptors()))};
  execv(program.c_str(), pointersTo(command).data());
  throwSystemError("run " + command[0]);
}

}  // namespace heddle::cli
