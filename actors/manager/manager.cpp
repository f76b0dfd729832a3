#include "actors/manager/manager.hpp"

#include "actors/model/error.hpp"
#include "actors/model/store_keys.hpp"

namespace heddle::manager {
namespace {

constexpr int kReadOnlyTicks = 3;
constexpr int kTicksPerStoredTime = 60;

}  // namespace

Manager::Manager(Context& context, Settings settings, const Snapshot& snapshot)
    : Actor(context),
      cluster_(context, exchange(), std::move(settings), snapshot),
      containers_(
          cluster_,
          [this](App& app, const Report& report) { applications_.onContainerEnded(app, report); }),
      applications_(cluster_, containers_),
      nodes_(cluster_, containers_),
      masters_(cluster_, containers_, applications_),
      clients_(cluster_, containers_, applications_, nodes_, credentials_) {
  nodes_.resume();
  if (cluster_.writeError.empty()) {
    applications_.resume();
    cluster_.log(Level::kInfo, "epoch {} begins with {} unfinished applications", cluster_.epoch,
                 applications_.unfinished().size());
  }
  context.tickAfter(kTick);
}

void Manager::receive(Address from, Received message) {
  if (message.isTick()) {
    tick();
  } else if (from == Address::kStore) {
    cluster_.journal.onReply(message.getStoreReply());
  } else if (from == Address::kScheduler) {
    if (message.isPlaced()) {
      pacing_.onPlaced();
    }
    message.getCall() != 0 ? clients_.receiveFromScheduler(message)
                           : masters_.receiveFromScheduler(message);
  } else if (message.isOpened()) {
    peers_.emplace(from, Owned<wire::Identity>(message.getOpened()));
  } else if (const auto peer = peers_.find(from); peer != peers_.end()) {
    const auto former = message.isReload() ? cluster_.config : Owned<wire::Config>();
    receiveFromPeer(from, *peer->second, message);
    if (former) {
      reviewAdmins(*former);
    }
    if (message.isClosed()) {
      peers_.erase(peer);
    }
  }
}

void Manager::receiveFromPeer(Address from, wire::Identity::Reader who, Received message) {
  const wire::Role role = who.getRole();
  if (!message.isClosed() && !credentials_.stands(who)) {
    exchange().hangUp(from);
    return;
  }
  if ((role == wire::Role::USER || role == wire::Role::JOINER) &&
      clients_.receive(from, who, message)) {
    return;
  }
  if (message.isHeartbeat()) {
    forward(from, message);
  }
  if (!cluster_.writeError.empty()) {
    return;  // Nodes and masters keep what they know, and say it again after the restart.
  }
  if (role == wire::Role::NODE && masters_.receiveFromNode(from, who, message)) {
    return;
  }
  if (role == wire::Role::NODE) {
    nodes_.receive(from, who, message);
    // At each registration too, since the managers' addresses or certificate may have changed.
    if (who.hasSerial() && !message.isClosed() &&
        (message.isRegisterNode() || credentials_.isDue(who))) {
      const auto credential = credentials_.renew(who);
      send(from, [&](Draft out) { out.setCredential(*credential); });
    }
  } else if (role == wire::Role::WORKER) {
    masters_.receiveFromWorker(from, who, message);
  } else if (role != wire::Role::JOINER) {
    masters_.receive(from, who, message);
  }
}

// Who is an admin is decided when a connection opens, so after a change the users connect again.
void Manager::reviewAdmins(wire::Config::Reader former) {
  if (strings(former.getAdmins()) == strings(cluster_.config->getAdmins())) {
    return;
  }
  for (const auto& [address, who] : peers_) {
    if (who->getRole() == wire::Role::USER && (!who->getAdmin() || who->getAdminByName())) {
      exchange().hangUp(address);
    }
  }
}

void Manager::tick() {
  context().tickAfter(kTick);
  if (!cluster_.writeError.empty()) {
    if (++readOnlyTicks_ >= kReadOnlyTicks) {
      throw Error("{}", cluster_.writeError);  // Restarting tries the store again.
    }
    return;
  }
  cluster_.journal.tick();
  followClock();
  credentials_.tick();
  nodes_.tick();
  containers_.tick();
  pacing_.tick();
  applications_.tick();
}

// The time is stored, so that a manager which starts during a jump does not believe it.
void Manager::followClock() {
  cluster_.clock.advance(std::chrono::milliseconds(kTick).count(), context().now());
  if (++ticks_ % kTicksPerStoredTime == 0) {
    cluster_.journal.put(keys::kClock,
                         [&](auto out) { out.setMark(std::to_string(cluster_.clock.known())); });
  }
}

void Manager::beforeSending() {
  applications_.passOnOutcomes();
  cluster_.writeUnsaved();
  pacing_.update(containers_.unlaunched());
  clients_.publish();
  masters_.publish();
  cluster_.changedApps.clear();
  cluster_.changedNodes.clear();
}

void Manager::transmit(Address to, Message message) {
  if (to == Address::kScheduler) {
    context().transmit(to,
                       std::move(message));  // It restarts with the manager, so it may run ahead.
  } else {
    cluster_.journal.transmit(to, std::move(message));
  }
}

}  // namespace heddle::manager
