#pragma once

#include "actors/manager/lifecycle/app_lifecycle.hpp"
#include "actors/manager/lifecycle/node_lifecycle.hpp"

namespace heddle::manager {

// What handlers call when an event has consequences beyond one table.
struct Lifecycles {
  explicit Lifecycles(Cluster& cluster)
      : acknowledgements(cluster.outbox()),
        blocks(cluster.outbox()),
        containers(cluster, acknowledgements,
                   [this](const App& app, wire::ContainerReport::Reader report) {
                     apps.onContainerEnded(app, report);
                   }),
        launcher(cluster, containers, blocks, acknowledgements),
        apps(cluster, containers, launcher, blocks),
        nodes(cluster, containers) {}

  void tick() {
    nodes.tick();
    acknowledgements.tick();
    containers.tick();
    apps.tick();
  }

  void countRows(RowCounts& counts) const {
    counts.add("unacknowledged ends", acknowledgements.nodesWaiting());
    counts.add("launch blocks", blocks.appsWithBlocks());
    containers.countRows(counts);
    apps.countRows(counts);
    nodes.countRows(counts);
  }

  EndAcknowledgements acknowledgements;
  LaunchBlocks blocks;
  ContainerLifecycle containers;
  Launcher launcher;
  AppLifecycle apps;
  NodeLifecycle nodes;
};

}  // namespace heddle::manager
