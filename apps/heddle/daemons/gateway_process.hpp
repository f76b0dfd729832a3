#pragma once

#include "apps/heddle/commands/commands.hpp"
#include "runtime/os/process.hpp"

namespace heddle::cli {

// Hadoop's gateway is a program of its own, so that it costs nothing while it is off.
class GatewayProcess {
public:
  // For the manager's clients, these nodes, or both. One for both is `heddle up`'s: it takes other
  // ports if it must, and outlives this process.
  GatewayProcess(const Home& home, wire::GatewaySettings::Reader settings, bool servesClients,
                 const std::vector<std::string>& nodes, const std::string& logLevel = "info");

  // Returns when it is ready. False if it was already running.
  bool start();
  // Starts it again whenever it dies.
  kj::Promise<void> keepRunning(EventLoop& loop);

  static Path pidFile(const Home& home) { return home.pidFile("hadoop-gateway"); }

private:
  Owned<wire::GatewayPlan> plan_;
  Path program_;
  std::optional<Process> process_;
};

// What a daemon does about its gateway at its start. With no node's name, it is the manager.
kj::Promise<void> superviseGateway(EventLoop& loop, const Home& home, const DaemonOptions& daemon,
                                   wire::GatewaySettings::Reader settings,
                                   const std::string& node = {});

}  // namespace heddle::cli
