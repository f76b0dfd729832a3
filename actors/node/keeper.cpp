#include "actors/node/keeper.hpp"

namespace heddle::node {

void Keeper::receive(Address from, Received message) {
  if (message.isOpened()) {
    // Orders that the old agent left unread die with its connection, so this list stays true.
    exchange().hangUp(std::exchange(agent_, from));
    send(agent_, [&](Draft out) { copyValuesInto(out.initContainers(reports_.size()), reports_); });
  } else if (from == agent_) {
    receiveFromAgent(message);
  } else if (from == Address::kProcesses) {
    const auto report = message.getContainerEnded();
    if (allows(ContainerId::of(report), KeptEvent::kTreeGone)) {
      reports_[ContainerId::of(report)] = Report(report);
      forward(agent_, message);
    }
  }
}

void Keeper::receiveFromAgent(Received message) {
  if (message.isLaunch()) {
    const auto container = message.getLaunch().getGrant().getContainer();
    if (reports_.emplace(ContainerId::of(container), startedReport(container, context().now()))
            .second) {
      forward(Address::kProcesses, message);
    }
  } else if (message.isHeartbeat()) {
    forward(agent_, message);
  } else if (message.isStop()) {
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
