#include "apps/heddle/daemons/gateway_process.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <absl/strings/escaping.h>

#include "actors/model/error.hpp"
#include "apps/heddle/daemons/machine.hpp"
#include "runtime/os/logging.hpp"

namespace heddle::cli {
namespace {

using Plan = Owned<wire::GatewayPlan>;

Path gatewayProgram() {
  const Path program = ownProgram().parent_path() / "heddle-gateway";
  check(access(program.c_str(), X_OK), "run Hadoop's gateway, " + program.string());
  return program;
}

std::vector<std::string> gatewayCommand(const Path& program, const Plan& plan) {
  return {program, absl::Base64Escape(std::string(plan.bytes()))};
}

}  // namespace

GatewayProcess::GatewayProcess(const Home& home, wire::GatewaySettings::Reader settings,
                               bool servesClients, const std::vector<std::string>& nodes,
                               const std::string& logLevel)
    : plan_(Plan::build([&](wire::GatewayPlan::Builder out) {
        using Clients = wire::GatewayPlan::Clients;
        const bool shared = servesClients && !nodes.empty();
        const Path own = servesClients ? pidFile(home) : home.pidFile(nodes[0] + "-gateway");
        out.setSettings(settings);
        out.setClients(servesClients ? Clients::EVERY_USER : Clients::NONE);
        copyInto(out.initNodes(nodes.size()), nodes);
        out.setAnyPort(shared);
        out.setParent(shared ? 0 : getpid());
        out.setHome(home.root.string());
        out.setHost(hostName());
        out.setPidFile(own.string());
        out.setLogFile(home.logFile(own.stem()).string());
        out.setLogLevel(logLevel);
      })),
      program_(gatewayProgram()) {}

bool GatewayProcess::start() {
  const Path held = str(plan_->getPidFile());
  const Path log = str(plan_->getLogFile());
  process_ = PidFile::holder(held);
  if (process_ && !process_->waitForExit(std::chrono::seconds(process_->dying() ? 15 : 0))) {
    return false;
  }
  process_ = Process::open(spawnDaemon(gatewayCommand(program_, plan_), log));
  while (!PidFile::holder(held)) {
    if (!process_ || process_->waitForExit(std::chrono::milliseconds(2))) {
      throw Error("Hadoop's gateway could not start: {}", lastLineOf(log));
    }
  }
  return true;
}

kj::Promise<void> GatewayProcess::keepRunning(EventLoop& loop) {
  const auto checkAlive = [this] {
    if (process_->waitForExit({})) {
      waitpid(process_->pid(), nullptr, WNOHANG);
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
      .then([this, &loop] { return keepRunning(loop); });
}

kj::Promise<void> superviseGateway(EventLoop& loop, const Home& home, const DaemonOptions& daemon,
                                   wire::GatewaySettings::Reader settings,
                                   const std::string& node) {
  if (daemon.noGateway) {
    return kj::READY_NOW;
  }
  if (!settings.getEnabled()) {
    std::filesystem::remove(node.empty() ? home.yarnSite() : home.node(node).gatewayAddress());
    return kj::READY_NOW;
  }
  auto gateway = kj::heap<GatewayProcess>(
      home, settings, node.empty(), node.empty() ? std::vector<std::string>() : std::vector{node},
      daemon.logLevel);
  gateway->start();
  auto running = gateway->keepRunning(loop);
  return running.attach(std::move(gateway));
}

void becomeGateway(const Plan& plan) {
  const auto command = gatewayCommand(gatewayProgram(), plan);
  execv(command[0].c_str(), pointersTo(command).data());
  throwSystemError("run " + command[0]);
}

}  // namespace heddle::cli
