#pragma once

#include <optional>

#include "actors/manager/lifecycle/container_lifecycle.hpp"
#include "actors/manager/lifecycle/launch_blocks.hpp"

namespace heddle::manager {

struct LaunchRequest {
  Command command;
  Patched patched{};  // If there is one, it goes before the command's arguments and environment.
  std::optional<capnp::List<wire::ShippedFile>::Reader> files{};  // If not the application's.
};

// Turns a grant into an order for its node.
class Launcher {
public:
  Launcher(Cluster& cluster, ContainerLifecycle& containers, LaunchBlocks& blocks,
           EndAcknowledgements& acknowledgements, TimeLimits& timeLimits)
      : cluster_(cluster),
        containers_(containers),
        blocks_(blocks),
        acknowledgements_(acknowledgements),
        timeLimits_(timeLimits) {}

  // Does nothing unless the container is granted to this application, and not yet launched.
  void launch(const App& app, wire::Grant::Reader grant, LaunchRequest request);

private:
  void setTimes(const App& app, wire::Container::Reader container, Command& command);
  void complete(const App& app, const Node& node, wire::Container::Reader container,
                LaunchRequest& request);
  void send(const App& app, const Node& node, wire::Container::Reader container,
            capnp::Data::Reader token, const LaunchRequest& request);

  Cluster& cluster_;
  ContainerLifecycle& containers_;
  LaunchBlocks& blocks_;
  EndAcknowledgements& acknowledgements_;
  TimeLimits& timeLimits_;
};

}  // namespace heddle::manager
