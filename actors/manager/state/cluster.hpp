#pragma once

#include <set>

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include "actors/core/trusted_clock.hpp"
#include "actors/manager/settings.hpp"
#include "actors/manager/state/apps/app.hpp"
#include "actors/manager/state/journal.hpp"
#include "actors/manager/state/node.hpp"
#include "actors/manager/state/counts_by.hpp"
#include "actors/policy/routing.hpp"

namespace heddle::manager {

using Listing = Owned<wire::CredentialListing>;

// What the store held when a manager started.
struct Snapshot {
  uint32_t epoch = 0;
  std::vector<Record> records;  // The live ones, in key order.
  std::string writeError;       // If set, the epoch could not be raised, and nothing may change.
  uint64_t lastKnownTime = 0;   // Of the last manager's clock. Zero in a new cluster.
};

// The configuration in force: the file's, unless a reload came after the file was last changed.
Owned<wire::Config> configInForce(const Settings& settings, const Snapshot& snapshot);

// The tables that the manager's parts work on, and their ways out.
struct Cluster {
  Cluster(Context& actorContext, Exchange& actorExchange, Settings managerSettings,
          const Snapshot& snapshot);

  Context& context;
  Exchange& exchange;
  const Settings settings;
  const uint32_t epoch;
  const std::string writeError;
  Journal journal;
  Owned<wire::Config> config;
  Policy policy;
  TrustedClock clock;

  uint64_t clusterTime = 0;
  uint32_t lastApp = 0;
  std::map<uint32_t, App> apps;
  std::map<std::string, Node, std::less<>> nodes;
  std::map<std::string, Listing> credentials;  // By serial.
  std::map<uint32_t, Owned<wire::ReservedId>> reservedIds;
  AppCounts appCounts;
  Totals totals;
  std::set<std::pair<std::string, Resources>> nodeSizes;  // Each label and capacity of a node.

  std::set<uint32_t> unsavedApps;
  std::set<uint32_t> changedApps;
  std::set<std::string> changedNodes;

  [[nodiscard]] wire::Config::Timeouts::Reader timeouts() const { return config->getTimeouts(); }
  [[nodiscard]] TrustedClock::Reading time() const { return clock.read(context.now()); }
  App* findApp(const AppId& id);
  Node* findNode(std::string_view name);
  Node& addNode(std::string_view name);  // Unless it is there.

  // By an id or a number that a user gave. Throws Error if there is none.
  App& lookUp(const AppId& id);
  Node& lookUpNode(std::string_view name);

  // To the scheduler.
  void ask(const App& app, wire::Ask::Reader wanted);
  void avoid(const App& app, capnp::List<capnp::Text>::Reader places);

  // `touch` wakes an application's watchers; `save` also stores it with the next commit.
  void touch(App& app);
  void save(App& app);
  void writeUnsaved();
  void writeCounters();

  // Written to the audit log once all that came before it is stored.
  void audit(Who who, const char* event, const std::string& subject,
             const std::string& detail = {});

  template <class... Args>
  void log(Level level, fmt::format_string<Args...> format, Args&&... args) {
    context.log(level, fmt::format(format, std::forward<Args>(args)...));
  }

private:
  void load(wire::Record::Reader record, App*& latest);

  absl::flat_hash_map<std::string, Node*> nodeIndex_;
};

}  // namespace heddle::manager
