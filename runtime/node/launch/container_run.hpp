#pragma once

#include "runtime/config/home.hpp"
#include "runtime/node/limits/isolator.hpp"
#include "runtime/node/files/folders.hpp"
#include "schema/config.capnp.h"

namespace heddle {

// What a shepherd brings to each of its containers.
struct Pasture {
  const NodeFolder& folder;
  const std::string& mark;
  Enclosure& enclosure;
  int childSignals;  // Readable after a SIGCHLD.
  Owned<wire::NodeSettings> settings{};
  std::optional<PrivateFolder> privateFolder{};
};

// One container, from its launch until its last process has gone. Meanwhile
// it takes orders from kKeeperSocket.
Report runContainer(wire::Launch::Reader launch, Pasture& pasture);

// How long processes may outlive SIGKILL before they are named.
constexpr std::chrono::seconds kStuckTime{5};
Report stuckReport(const Report& started, const std::vector<pid_t>& survivors);

}  // namespace heddle
