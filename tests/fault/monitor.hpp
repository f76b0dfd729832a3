#pragma once

#include "runtime/sim/observer.hpp"
#include "tests/fault/checks/check.hpp"

namespace heddle::explorer {

// Follows a run, keeps its model up to date, and tells every check what happens.
class Monitor final : public sim::Observer {
public:
  // Before the cluster's first step.
  explicit Monitor(Run& run);

  void atRest();
  void stopPolling() { polling_ = false; }

private:
  void onStart(const std::string& process) override;
  void onReceive(const sim::Party& receiver, Address from, Received message) override;
  void onSend(const sim::Party& sender, Address to, Received message) override;
  void onSettled(const sim::Party& party, const Actor& state) override;

  void onManagerInput(Address from, Received message);
  void onSchedulerOutput(Received message);
  void onCommit(capnp::List<wire::Change>::Reader changes);
  void poll();
  void review();

  template <class... Parameters, class... Args>
  void tell(void (Check::*event)(Parameters...), const Args&... args) {
    for (const auto& check : checks_) {
      (*check.*event)(args...);
    }
  }

  // Of the present manager's process.
  struct Manager {
    std::map<Address, Owned<wire::Identity>> peers;
    int64_t inTransit = 0;  // Between the manager and the scheduler, or with the store.
    bool unsettled = true;
    bool readOnly = false;
  };

  Run& run_;
  Owned<wire::Config> firstConfig_;
  std::vector<std::unique_ptr<Check>> checks_;
  Manager manager_;
  uint32_t epoch_ = 0;
  bool polling_ = true;
};

}  // namespace heddle::explorer
