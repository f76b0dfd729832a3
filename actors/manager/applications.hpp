#pragma once

#include "actors/manager/containers.hpp"
#include "actors/manager/history.hpp"

namespace heddle::manager {

// The life of applications and their attempts.
class Applications {
public:
  Applications(Cluster& cluster, Containers& containers)
      : cluster_(cluster), containers_(containers), history_(cluster) {}

  // Takes up the unfinished applications that the store held.
  void resume();

  App& submit(const std::string& user, wire::Submit::Reader request);
  void release(App& app);

  // Fixes how the application ends. It is finished once its master and containers are gone.
  void decide(App& app, const Outcome& outcome);

  void startMaster(App& app, wire::Container::Reader placed);
  void finish(App& app, wire::Outcome::Reader reported);
  void endAttempt(App& app, bool atFault, const std::string& diagnostics);
  void recordTask(App& app, wire::Task::Reader task);
  void onContainerEnded(App& app, const Report& report);
  void tick();

  [[nodiscard]] size_t unfinished() const { return unfinished_.size(); }

private:
  void startAttempt(App& app);
  void summonMaster(App& app);
  void stopWorkers(App& app, const std::string& why);
  void watchMaster(App& app);
  void concludeIfDrained(App& app);

  Cluster& cluster_;
  Containers& containers_;
  History history_;
  std::set<uint32_t> unfinished_;
};

}  // namespace heddle::manager
