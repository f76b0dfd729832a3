#pragma once

#include "runtime/config/home.hpp"
#include "runtime/node/files/folders.hpp"
#include "runtime/node/limits/isolator.hpp"
#include "schema/config.capnp.h"

namespace heddle {

// What a shepherd brings to each of its containers.
struct RunContext {
  const NodeFolder& folder;
  const std::string& mark;
  Isolator& isolator;
  int childSignals;  // Readable after a SIGCHLD.
  Owned<wire::NodeSettings> settings{};
  std::optional<PrivateFolder> privateFolder{};
};

// One container, from its launch until its last process has gone. Meanwhile
// it takes orders from kKeeperSocket.
Report runContainer(wire::Launch::Reader launch, RunContext& context);

// How long processes may outlive SIGKILL before they are named.
constexpr std::chrono::seconds kStuckTime{5};
Report stuckReport(const Report& started, const std::vector<pid_t>& survivors);

}  // namespace heddle
