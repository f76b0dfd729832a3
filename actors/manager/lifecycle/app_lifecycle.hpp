#pragma once

#include <set>
#include <utility>
#include <vector>

#include "actors/manager/lifecycle/launcher.hpp"

namespace heddle::manager {

// The life of applications and their attempts: what follows from each event, for the master, the
// containers and the scheduler.
class AppLifecycle {
public:
  AppLifecycle(Cluster& cluster, ContainerLifecycle& containers, Launcher& launcher,
               LaunchBlocks& blocks)
      : cluster_(cluster), containers_(containers), launcher_(launcher), blocks_(blocks) {}

  // Takes up the unfinished applications that the store held.
  void resume();

  // For one that has just been added to the table.
  void start(const App& app);
  void move(const App& app, const std::string& queue);
  void prioritise(const App& app, int32_t priority, bool passesUsers);
  void release(const App& app);
  // From now on, no task starts but by the new spec.
  void changeSpec(const App& app, const Owned<wire::AppSpec>& spec);

  // Fixes how the application ends. It is finished once its master and containers are gone.
  void decide(const App& app, const Outcome& outcome);

  // Stops the master of a finishing application, if that has been given long to clean up.
  void cutCleanUpShort(const App& app, const std::string& why);

  // Tells a registered master its queue, and the largest container that it may ask for.
  void tellTerms(const App& app);
  void tellAllTerms();

  // Asks for a managed master's container, or for a deferred master's first tasks.
  void stateFirstAsks(const App& app);
  // Has what its spec needs asked for again: a batch's tasks, or a master that is being placed.
  void restateAsks(const App& app);
  // Spawns its built-in master, if that has been deferred.
  void needMaster(const App& app);
  void launchMaster(const App& app, const Node& node, wire::Container::Reader container);
  void onMasterRegistered(const App& app);  // Once its containers have been claimed.
  void onMasterFinished(const App& app, wire::Outcome::Reader reported);
  void onMasterDisconnected(const App& app, std::string_view why);
  void onContainerEnded(const App& app, wire::ContainerReport::Reader report);
  // Starts the applications whose time has come, kills those whose lifetime is over, and gives up
  // on silent masters.
  void tick();

  // Starts, or fails, the applications that were waiting for those which have just finished.
  void passOnOutcomes();

  void countRows(RowCounts& counts) const {
    counts.add("dependants", dependants_.size());
    counts.add("times to begin", beginTimes_.size());
  }

private:
  void awaitPrerequisites(const App& app);
  void beginThoseDue();
  void startAttempt(const App& app);
  void startMaster(const App& app);
  void admitAttempt(const App& app, bool started);
  void restateAvoided(const App& app);
  void endAttempt(const App& app, bool atFault, const std::string& diagnostics);
  void stopWorkers(const App& app, const std::string& why);
  void watchMaster(const App& app);
  void concludeIfDrained(const App& app);

  Cluster& cluster_;
  AppTable& table_ = cluster_.apps();
  Outbox& outbox_ = cluster_.outbox();
  ContainerLifecycle& containers_;
  Launcher& launcher_;
  LaunchBlocks& blocks_;
  std::set<std::pair<uint32_t, uint32_t>> dependants_;  // An awaited one, and one that awaits it.
  std::set<std::pair<uint64_t, uint32_t>> beginTimes_;  // A time, and one that awaits it.
  std::vector<std::pair<uint32_t, AppState>> justFinished_;
};

}  // namespace heddle::manager
