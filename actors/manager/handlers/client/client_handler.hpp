#pragma once

#include "actors/manager/handlers/node_handler.hpp"
#include "actors/manager/lifecycle/app_lifecycle.hpp"
#include "actors/manager/state/credentials.hpp"

namespace heddle::manager {

// Answers users' requests.
class ClientHandler {
public:
  ClientHandler(Cluster& cluster, Containers& containers, Applications& applications,
                NodeHandler& nodes, Credentials& credentials)
      : cluster_(cluster),
        containers_(containers),
        applications_(applications),
        nodes_(nodes),
        credentials_(credentials) {}

  // False if the message is not a client's request.
  bool receive(Address from, wire::Identity::Reader who, Received message);

  // The answer to a question that was passed on.
  void receiveFromScheduler(Received answer);

  // Answers those who wait for an application or a node that has changed.
  void publish();

private:
  struct Caller {
    Address address;
    uint32_t call;
  };

  using Presenter = void (*)(capnp::List<wire::Entry>::Reader, Draft);

  // Each connection waits for at most one thing.
  template <class Key>
  struct Waiters {
    std::map<Key, std::map<Address, uint32_t>> calls;
    std::map<Address, Key> keys;

    void add(const Key& key, Caller caller);
    void remove(Address address);
    std::vector<Caller> take(const Key& key);
  };

  bool query(Caller caller, wire::Identity::Reader who, Received request);
  bool command(Caller caller, wire::Identity::Reader who, Received request);

  bool administer(Caller caller, Who who, Received request);
  bool join(Caller caller, Who who, Received request);
  bool manageTokens(Caller caller, Who who, Received request);
  static void requireAdmin(Who who);
  static void requireFullAccess(Who who);
  App& lookUp(wire::AppId::Reader id) { return cluster_.lookUp(AppId::from(id)); }
  App& lookUpOwn(wire::AppId::Reader id, Who who);
  App& lookUpManaged(wire::AppId::Reader id, Who who);  // Its queue's admins may, too.
  void requireWritable() const;

  void submit(Caller caller, wire::Identity::Reader who, wire::Submit::Reader request);
  void dropUploads(Who who, wire::Submit::Reader refused);
  void kill(Caller caller, Who who, wire::AppId::Reader id);
  void move(Caller caller, Who who, wire::Move::Reader request);
  void prioritise(Caller caller, Who who, wire::Prioritise::Reader request);
  void reload(Caller caller, wire::Config::Reader config);
  void drain(Caller caller, Who who, wire::DrainNode::Reader request);
  void retire(std::string_view name);
  void revoke(Caller caller, Who who, wire::Revoke::Reader request);
  void explain(Caller caller, const App& app);
  void giveOverview(Caller caller);
  void dryRun(Caller caller, Who who, wire::AppSpec::Reader spec);
  void askScheduler(Caller caller, const std::function<void(Draft)>& fill);
  void beginWaiting(Caller caller);
  void endWaiting(Caller caller);
  void describeCluster(Caller caller, Who who);
  void listApps(Caller caller, uint32_t after);
  void listNodes(Caller caller, std::string_view after);
  void listCredentials(Caller caller, const std::string& after);
  void listTasks(Caller caller, const App& app, wire::ListTasks::Reader request);
  void listContainers(Caller caller, const App& app, wire::ListContainers::Reader request);
  void readHistory(Caller caller, const std::string& from, const std::string& until,
                   Presenter present);

  void answer(Caller caller, const std::function<void(Draft)>& fill);
  void answer(Caller caller, const App& app);
  void answer(Caller caller, const Node& node);
  void answer(Caller caller, const Owned<wire::Credential>& credential);

  Cluster& cluster_;
  Containers& containers_;
  Applications& applications_;
  NodeHandler& nodes_;
  Credentials& credentials_;
  Waiters<uint32_t> appWaiters_;
  Waiters<std::string> nodeWaiters_;
  Waiters<std::string> drainWaiters_;
  std::map<Address, size_t> readsWaiting_;
  std::map<uint32_t, Caller> withScheduler_;
  uint32_t lastQuestion_ = 0;
};

}  // namespace heddle::manager
