#pragma once

#include "runtime/config/home.hpp"
#include "runtime/node/launch/launcher.hpp"
#include "schema/message.capnp.h"

namespace heddle {

struct Staging {
  const NodeFolder& node;
  wire::NodeSettings::Reader settings;
  wire::Launch::Reader launch;
  // A fetch command runs as the container's user, in its cgroup and with its stderr.
  const ProcessSpec& container;
  Path destination;
};

// Puts a container's shipped files in its folder, fetching those that the node lacks. It takes its
// time and changes the current folder, so give it a process of its own. Throws Error, or NodeFault.
void stageFiles(const Staging& staging);

}  // namespace heddle
