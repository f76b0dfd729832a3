#include "actors/manager/manager.hpp"

#include "actors/core/heartbeat.hpp"
#include "actors/manager/inbox.hpp"

namespace heddle::manager {
namespace {

constexpr int kReadOnlyTicks = 3;

// No grant is ever stored, and a master is told of an end only once that is. So neither need wait
// for a commit, and the time from an ask to its grant does not depend on the store.
bool needsNoCommit(Received sent) {
  if (!sent.isBatch()) {
    return false;
  }
  for (const auto message : sent.getBatch().getMessages()) {
    if (!message.isGranted() && !message.isContainerEnded()) {
      return false;
    }
  }
  return true;
}

}  // namespace

Manager::Manager(Context& context, Settings settings, const Snapshot& snapshot)
    : Actor(context),
      journal_(context, snapshot),
      cluster_(context, exchange(), journal_, std::move(settings), snapshot) {
  cluster_.pastUse().resume();
  lifecycles_.nodes.resume();
  lifecycles_.calendar.resume();
  if (!isReadOnly()) {
    lifecycles_.apps.resume();
    cluster_.outbox().log(Level::kInfo, "epoch {} begins with {} unfinished applications",
                          cluster_.epoch(), cluster_.apps().unfinished().size());
  }
  context.tickAfter(kTick);
}

void Manager::receive(Address from, Received message) {
  if (takes<FromHost>(message)) {
    receiveFromHost(from, message);
  } else if (from == Address::kStore) {
    receiveFromStore(message);
  } else if (from == Address::kScheduler) {
    scheduler_.receive(message);
  } else if (const auto peer = peers_.find(from); peer != peers_.end()) {
    receiveFromPeer(from, *peer->second, message);
  }
}

void Manager::receiveFromHost(Address from, Received message) {
  switch (kindIn<FromHost>(message)) {
    case FromHost::TICK: tick(); break;
    case FromHost::OPENED: peers_.emplace(from, Owned<wire::Identity>(message.getOpened())); break;
    case FromHost::CLOSED:
      if (const auto peer = peers_.extract(from)) {
        onClosed(from, *peer.mapped(), view(message.getClosed()));
      }
      break;
  }
}

void Manager::receiveFromStore(Received message) {
  switch (kindIn<FromStore>(message)) {
    case FromStore::STORE_REPLY: journal_.onReply(message.getStoreReply()); break;
  }
}

void Manager::receiveFromPeer(Address from, Who who, Received message) {
  const wire::Role role = who.getRole();
  if (!cluster_.credentials().isValid(who)) {
    exchange().hangUp(from);
    return;
  }
  if ((role == wire::Role::USER || role == wire::Role::JOINER) &&
      clients_.receive(from, who, message)) {
    return;
  }
  if (role == wire::Role::NODE && isAnyHeartbeat(message)) {
    nodes_.answerHeartbeat(from, who);
  } else if (message.isHeartbeat()) {
    forward(from, message);
  }
  if (isReadOnly()) {
    return;  // Nodes and masters keep what they know, and say it again after the restart.
  }
  if (role == wire::Role::NODE) {
    const bool speaksAsMaster =
        message.isRegisterMaster() || (masters_.hasSession(from) && !message.isForMaster());
    if (speaksAsMaster) {
      masters_.receive(from, who, message);
    } else {
      nodes_.receive(from, who, message);
    }
  } else if (role == wire::Role::WORKER) {
    workers_.receive(from, who, message);
  } else if (role != wire::Role::JOINER) {
    masters_.receive(from, who, message);
  }
}

void Manager::onClosed(Address from, Who who, std::string_view why) {
  replies_.onClosed(from);
  masters_.onClosed(from, who, why);
  if (who.getRole() == wire::Role::NODE) {
    nodes_.onClosed(from, who, why);
  } else if (who.getRole() == wire::Role::WORKER) {
    workers_.onClosed(from, who);
  }
}

void Manager::tick() {
  context().tickAfter(kTick);
  if (isReadOnly()) {
    if (++readOnlyTicks_ >= kReadOnlyTicks) {
      cluster_.requireWritable();  // It throws, and the restart tries the store again.
    }
    return;
  }
  journal_.tick();
  cluster_.clock().tick();
  cluster_.credentials().tick();
  cluster_.usage().tick(cluster_.config());
  cluster_.pastUse().tick();
  cluster_.preemptions().tick();
  lifecycles_.tick();
  pacing_.tick();
  cluster_.apps().prune(cluster_.config());
  cluster_.appIds().expireReserved();
}

void Manager::beforeSending() {
  lifecycles_.apps.passOnOutcomes();
  cluster_.apps().writeUnsaved();
  cluster_.usage().writeUnsaved();
  cluster_.nodes().writeUnsaved();
  cluster_.preemptions().writeUnsaved();
  pacing_.setPaused(!journal_.shortage().empty());  // New tasks would use up the reserve.
  pacing_.update(cluster_.containers().unlaunched(), journal_.unstored());
  const auto changedNodes = cluster_.nodes().takeChanged();
  replies_.publish(cluster_.apps().takeChanged(), changedNodes);
  masters_.publish(changedNodes);
  if (!changedNodes.empty()) {
    lifecycles_.calendar.onNodesChanged();
    lifecycles_.resizes.refuseImpossible();
  }
  nodes_.forgetRemoved(changedNodes);
}

void Manager::transmit(Address to, Message message) {
  if (to == Address::kScheduler || to >= Address::kFirstChild) {
    // These speak only to the manager, and restart with it, so they may hear what is not yet
    // stored.
    context().transmit(to, std::move(message));
  } else if (needsNoCommit(*message)) {
    journal_.transmitEarly(to, std::move(message));
  } else {
    journal_.transmit(to, std::move(message));
  }
}

void Manager::countRows(RowCounts& counts) const {
  counts.add("unfinished applications", cluster_.apps().unfinished().size());
  counts.add("containers", cluster_.containers().all().size());
  counts.add("users' shares of running work", cluster_.usage().running().accounts());
  lifecycles_.countRows(counts);
  masters_.countRows(counts);
  replies_.countRows(counts);
}

}  // namespace heddle::manager
