#pragma once

#include <optional>
#include <string>
#include <vector>

#include "actors/model/owned.hpp"
#include "apps/heddle/daemons/daemon.hpp"
#include "runtime/net/event_loop.hpp"
#include "runtime/os/process.hpp"
#include "schema/config.capnp.h"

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

// Starts a daemon's gateway, if it should have one, and keeps it running. With no node's name, the
// daemon is the manager.
kj::Promise<void> superviseGateway(EventLoop& loop, const Home& home, const DaemonOptions& daemon,
                                   wire::GatewaySettings::Reader settings,
                                   const std::string& node = {});

// Replaces this process with the gateway's program.
[[noreturn]] void becomeGateway(const Owned<wire::GatewayPlan>& plan);

}  // namespace heddle::cli
