// The half of Attempt that hears from the manager.
#include "runtime/hadoop/gateway/attempt.hpp"

#include <unistd.h>

#include "actors/codec/decode.hpp"
#include "actors/model/error.hpp"
#include "runtime/hadoop/terms.hpp"

namespace heddle::hadoop {

Attempt::Attempt(Context& context, const ContainerId& master, Path notes)
    : MasterSession(context, master), master_(master), notes_(std::move(notes)) {
  if (std::filesystem::exists(notes_)) {
    const auto saved = decode<wire::RegisterMaster>(readFile(notes_, limits::kBacklogBytes));
    for (const auto container : saved->getHeld()) {
      known_.emplace(ContainerId::of(container), Container(container));
      hold(container);
    }
  }
  context.tickAfter(kTick);
}

void Attempt::saveNotes() const {
  const auto held = Owned<wire::RegisterMaster>::build(
      [&](auto out) { copyValuesInto(out.initHeld(known_.size()), known_); });
  try {
    replaceFile(notes_, held.bytes());
  } catch (const Error& error) {
    context().log(Level::kWarning, error.what());  // The job needs it only if this process dies.
  }
}

void Attempt::receive(Address from, Received message) {
  if (message.isTick()) {
    context().tickAfter(kTick);
    ++silentTicks_;
    manager().tick();
  } else if (!dismissed_) {
    MasterSession::receive(from, message);
  }
}

void Attempt::beforeSending() {
  if (!registered() || dismissed_) {
    return;
  }
  if (std::exchange(avoidChanged_, false)) {
    std::vector<std::string> avoided;
    for (const auto& [name, node] : nodes_) {
      if (!node->getSpec().hasGateway()) {
        avoided.push_back(name);
      }
    }
    const Places places(nodes_);
    for (const std::string& location : blacklist_) {
      std::ranges::copy(places.named(location), std::back_inserter(avoided));
    }
    avoided.resize(std::min(avoided.size(), limits::kPlacesNamed));
    tell([&](Draft out) { copyInto(out.initAvoid(avoided.size()), avoided); });
  }
  for (const auto& ask : asks_.takeChanged(nodes_)) {
    tell([&](Draft out) { out.setAsk(*ask); });
  }
}

void Attempt::onRegistered(uint32_t /*attempt*/) {
  welcomed_ = true;
  avoidChanged_ = true;
  asks_.markAllChanged();
  tell([&](Draft out) { out.setContact(*contact_); });
  tell([&](Draft out) { out.setProgress(progress_); });
}

wire::NodeSpec::Reader Attempt::nodeOf(wire::Container::Reader container) const {
  const auto found = nodes_.find(view(container.getNode()));
  return found == nodes_.end() ? wire::NodeSpec::Reader() : found->second->getSpec();
}

void Attempt::onGranted(wire::Grant::Reader grant) {
  const auto container = grant.getContainer();
  if (asks_.take(container, nodeOf(container))) {
    granted_.emplace(ContainerId::of(container), Owned<wire::Grant>(grant));
  } else {
    release(ContainerId::of(container));  // It crossed with the ask's withdrawal.
  }
}

void Attempt::onInherited(wire::Container::Reader container) {
  const ContainerId id = ContainerId::of(container);
  (id.attempt == master_.attempt ? known_ : inherited_).emplace(id, Container(container));
}

void Attempt::onEnded(wire::ContainerReport::Reader report) {
  const ContainerId id = ContainerId::of(report);
  warned_.erase(id);
  inherited_.erase(id);
  if (const auto unseen = granted_.extract(id)) {
    const auto container = unseen.mapped()->getContainer();
    asks_.giveBack(container, nodeOf(container));
  } else if (known_.contains(id)) {
    ended_.emplace_back(report);
  }
}

void Attempt::onOther(Received message) {
  switch (message.which()) {
    case wire::Message::HEADROOM: headroom_ = Resources::from(message.getHeadroom()); break;
    case wire::Message::NODE_CHANGED: updateNode(message.getNodeChanged()); break;
    case wire::Message::PREEMPTION_WARNING: {
      const auto id = ContainerId::from(message.getPreemptionWarning().getContainer());
      if (known_.contains(id) || granted_.contains(id)) {
        warned_.insert(id);
      }
      break;
    }
    case wire::Message::ASK_REFUSED:
      asks_.withdraw(message.getAskRefused().getAsk().getPriority(),
                     message.getAskRefused().getAsk().getRequestId());
      refusal_ = str(message.getAskRefused().getReason());
      break;
    case wire::Message::SHUTDOWN: whyOver_ = "its application is being stopped"; break;
    case wire::Message::DISMISSED:
      dismissed_ = true;
      whyOver_ = str(message.getDismissed());
      unlink(notes_.c_str());
      manager().hangUp();
      context().exit(0);
      break;
    default: break;
  }
}

void Attempt::updateNode(wire::NodeReport::Reader node) {
  const std::string name = str(node.getSpec().getName());
  const NodeReport before = std::exchange(nodes_[name], NodeReport(node));
  if (!before || before->getSpec().getRack() != node.getSpec().getRack()) {
    asks_.markAllChanged();  // The scheduler ignored those for places that it did not know.
  }
  avoidChanged_ |= !before || before->getSpec().hasGateway() != node.getSpec().hasGateway();
  if (welcomed_ &&
      (!before || yarn::stateOf(before->getState()) != yarn::stateOf(node.getState()))) {
    changedNodes_.insert(name);
  }
}

}  // namespace heddle::hadoop
