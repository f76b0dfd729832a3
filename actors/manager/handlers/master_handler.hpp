#pragma once

#include "actors/manager/lifecycle/app_lifecycle.hpp"

namespace heddle::manager {

// The manager's side of the AppMaster protocol, and the relay between masters and their workers.
class MasterHandler {
public:
  MasterHandler(Cluster& cluster, Containers& containers, Applications& applications)
      : cluster_(cluster), containers_(containers), applications_(applications) {}

  void receive(Address from, wire::Identity::Reader who, Received message);
  // False unless the node is speaking for a master.
  bool receiveFromNode(Address from, wire::Identity::Reader who, Received message);
  void receiveFromWorker(Address from, wire::Identity::Reader who, Received message);
  void receiveFromScheduler(Received message);

  // Tells masters of changed nodes.
  void publish();

private:
  void registerMaster(Address from, wire::Identity::Reader who,
                      wire::RegisterMaster::Reader request);
  void brief(App& app, wire::RegisterMaster::Reader request);
  void serve(App& app, Received message);
  void serveThrough(Address node, std::string_view name, Received message);
  void describe(Address master, const Node& node);
  void serveBatch(App& app, Received message);
  void launch(App& app, wire::Launch::Reader launch);
  void checkPlaces(const App& app, wire::PlaceCheck::Reader check);
  void ask(App& app, wire::Ask::Reader ask);
  void disconnect(App& app, const std::string& why);
  void onPlaced(wire::Container::Reader container);
  void askForHeadroom(const App& app);
  void dismiss(Address peer, const std::string& why);

  Cluster& cluster_;
  Containers& containers_;
  Applications& applications_;
  std::map<Address, AppId> sessions_;
  std::set<Address> observers_;  // Masters that are told about nodes: all but the built-in ones.
  std::map<Address, ContainerId> spokenFor_;  // Masters whose nodes speak for them.
};

}  // namespace heddle::manager
