#pragma once

#include "actors/manager/lifecycle/container_lifecycle.hpp"
#include "actors/manager/state/apps/history.hpp"
#include "actors/manager/state/apps/app_ids.hpp"

namespace heddle::manager {

// What the scheduler needs to know of an attempt.
void describeAttempt(wire::AppSpec::Reader spec, const std::string& user,
                     wire::AdmitAttempt::Builder out);

// The life of applications and their attempts.
class Applications {
public:
  Applications(Cluster& cluster, Containers& containers)
      : cluster_(cluster), containers_(containers), history_(cluster), reservedIds_(cluster) {}

  // Takes up the unfinished applications that the store held.
  void resume();

  AppId reserve(const std::string& user) { return reservedIds_.reserve(user); }
  App& submit(Who who, wire::Submit::Reader request);
  void move(App& app, const std::string& queue);
  void prioritise(App& app, int32_t priority);
  void release(App& app);

  // Fixes how the application ends. It is finished once its master and containers are gone.
  void decide(App& app, const Outcome& outcome);

  void askForMaster(const App& app);
  void startMaster(App& app, wire::Container::Reader container);
  void finish(App& app, wire::Outcome::Reader reported);
  void endAttempt(App& app, bool atFault, const std::string& diagnostics);
  void recordTask(App& app, wire::Task::Reader task);
  void onContainerEnded(App& app, const Report& report);
  void tick();

  // Starts, or fails, the applications that were waiting for those which have just finished.
  void passOnOutcomes();

  [[nodiscard]] const std::set<uint32_t>& unfinished() const { return unfinished_; }
  [[nodiscard]] std::set<uint32_t> unfinishedAmong(capnp::List<wire::AppId>::Reader ids) const;

private:
  void track(const App& app);
  void startAttempt(App& app);
  void summonMaster(App& app);
  void stopWorkers(App& app, const std::string& why);
  void watchMaster(App& app);
  void concludeIfDrained(App& app);

  Cluster& cluster_;
  Containers& containers_;
  History history_;
  ReservedIds reservedIds_;
  std::set<uint32_t> unfinished_;
  std::set<std::pair<uint32_t, uint32_t>> dependants_;  // Each after the one that it waits for.
  std::vector<std::pair<uint32_t, AppState>> justFinished_;
};

}  // namespace heddle::manager
