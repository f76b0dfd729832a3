#include "actors/node/keeper.hpp"

#include "actors/model/keeper_version.hpp"

namespace heddle::node {

void Keeper::receive(Address from, Received message) {
  if (message.isOpened()) {
    // Orders that the old agent left unread die with its connection, so the inventory stays true.
    exchange().hangUp(std::exchange(agent_, from));
  } else if (from == agent_) {
    receiveFromAgent(message);
  } else if (from == Address::kProcesses) {
    receiveFromProcesses(message);
  }
}

void Keeper::receiveFromProcesses(Received message) {
  if (message.isHealthProblem()) {
    if (std::exchange(healthProblem_, str(message.getHealthProblem())).value_or("") !=
        *healthProblem_) {
      forward(agent_, message);
    }
    return;
  }
  const auto report =
      message.isContainerEnded() ? message.getContainerEnded() : message.getContainerChanged();
  if (allows(ContainerId::of(report), KeptEvent::kProcessesGone)) {
    reports_[ContainerId::of(report)] = Report(report);
    forward(agent_, message);
  }
}

void Keeper::configure(Received message) {
  if (!healthProblem_ && message.getConfigure().hasHealthScript()) {
    healthProblem_ = "its health script has yet to answer";
  }
  forward(Address::kProcesses, message);
  send(agent_, [&](Draft out) {
    auto inventory = out.initInventory();
    copyValuesInto(inventory.initContainers(reports_.size()), reports_);
    inventory.setHealthProblem(healthProblem_.value_or(""));
    inventory.setEnforcement(enforcement_);
    inventory.setKeeperVersion(kKeeperVersion);
  });
}

void Keeper::receiveFromAgent(Received message) {
  if (message.isLaunch()) {
    const Report started = startedReport(message.getLaunch(), context().now());
    if (reports_.emplace(ContainerId::of(*started), started).second) {
      forward(Address::kProcesses, message);
    }
  } else if (message.isConfigure()) {
    configure(message);
  } else if (message.isHeartbeat()) {
    forward(agent_, message);
  } else if (message.isStop() || message.isKeepBlock() || message.isDropBlock()) {
    forward(Address::kProcesses, message);
  } else if (message.isForget()) {
    if (const auto id = ContainerId::from(message.getForget()); allows(id, KeptEvent::kStored)) {
      reports_.erase(id);
    }
  } else if (message.isClosed()) {
    agent_ = Address::kNobody;
  }
}

bool Keeper::allows(const ContainerId& id, KeptEvent event) const {
  const auto found = reports_.find(id);
  KeptState state = found == reports_.end()    ? KeptState::kForgotten
                    : found->second->hasExit() ? KeptState::kEnded
                                               : KeptState::kRunning;
  return advance(kKeptTransitions, state, event);
}

}  // namespace heddle::node
