#pragma once

#include <map>
#include <optional>
#include <vector>

#include "actors/manager/lifecycle/lifecycles.hpp"

namespace heddle::manager {

// The manager's side of the AppMaster protocol.
class MasterHandler {
public:
  MasterHandler(Cluster& cluster, Lifecycles& lifecycles)
      : cluster_(cluster), lifecycles_(lifecycles) {}

  // Whether a master has registered on this connection.
  [[nodiscard]] bool hasSession(Address peer) const { return sessions_.contains(peer); }

  void receive(Address from, Who who, Received message);
  void onClosed(Address from, Who who, std::string_view why);
  void publish(const std::vector<const Node*>& changed);

  void countRows(RowCounts& counts) const {
    counts.add("masters' sessions", sessions_.size());
    counts.add("masters that watch nodes", nodeWatchers_.size());
  }

private:
  // The application whose present master this is, or null.
  [[nodiscard]] const App* appServedBy(Address from, Who who) const;
  void registerMaster(Address from, Who who, wire::RegisterMaster::Reader request);
  void reconcile(const App& app, capnp::List<wire::Container>::Reader held);
  void serve(const App& app, Received message);
  void serveTasks(const App& app, Received message);
  void ask(const App& app, wire::Ask::Reader ask);
  void checkPlaces(const App& app, wire::PlaceCheck::Reader check);
  void launch(const App& app, wire::Launch::Reader launch);
  void post(const App& app, Received message);
  void askForHeadroom(const App& app);
  void describe(const Node& node, Address master, const std::optional<ContainerId>& passFor);

  Cluster& cluster_;
  Outbox& outbox_ = cluster_.outbox();
  Lifecycles& lifecycles_;
  std::map<Address, AppId> sessions_;
  // The masters that are told of nodes. One whose node speaks for it has its container here, and
  // gets a pass for each node.
  std::map<Address, std::optional<ContainerId>> nodeWatchers_;
};

}  // namespace heddle::manager
