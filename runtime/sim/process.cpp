#include "runtime/sim/process.hpp"

#include "actors/core/heartbeat.hpp"
#include "actors/model/error.hpp"
#include "runtime/net/frame.hpp"
#include "runtime/sim/summary.hpp"

namespace heddle::sim {
namespace {

template <class Visit>
void forEachMessageIn(const Message& frame, const Visit& visit) {
  if (frame->isBatch()) {
    for (const auto inner : frame->getBatch().getMessages()) {
      visit(inner);
    }
  } else if (frame) {
    visit(*frame);
  }
}

}  // namespace

// Shows the stage's observer what an actor sends. Messages within a process pass nowhere else.
class Process::ObservedContext final : public Context {
public:
  ObservedContext(Process& process, std::string actor, Context& host)
      : process_(process), actor_(std::move(actor)), host_(host) {}

private:
  void transmit(Address to, Message message) override {
    if (Observer* observer = process_.stage_.observer) {
      const Party sender = process_.partyOf(actor_);
      forEachMessageIn(message, [&](Received inner) { observer->onSend(sender, to, inner); });
    }
    host_.transmit(to, std::move(message));
  }

  [[nodiscard]] uint64_t now() const override { return host_.now(); }
  void tickAfter(Duration delay) override { host_.tickAfter(delay); }
  Address spawn(std::string name, Owned<wire::Identity> who, ActorFactory create) override {
    return host_.spawn(std::move(name), std::move(who), std::move(create));
  }
  void log(Level level, const std::string& text) override { host_.log(level, text); }
  void exit(int status) override { host_.exit(status); }

  Process& process_;
  std::string actor_;
  Context& host_;
};

void Stage::require(bool holds, const std::function<std::string()>& otherwise) {
  if (!holds && violation.empty()) {
    violation = otherwise();
    timeline.trace("VIOLATION", violation);
  }
}

uint64_t Stage::wallClock(const std::string& process) const {
  const auto skew = skews.find(process);
  return kStartOfTimeMs +
         (timeline.now() + (skew == skews.end() ? Duration(0) : skew->second)).count();
}

std::shared_ptr<Process> Stage::find(const std::string& name) const {
  const auto found = processes.find(name);
  return found != processes.end() && found->second->alive() ? found->second : nullptr;
}

std::shared_ptr<Process> Process::start(Stage& stage, const std::string& name,
                                        std::vector<Member> members) {
  auto process = stage.processes[name] = std::make_shared<Process>(stage, name);
  stage.everStarted.push_back(process);
  for (Member& member : members) {
    member.create = [&self = *process, actor = member.name,
                     create = std::move(member.create)](Context& host) {
      return create(
          *self.contexts_.emplace_back(std::make_shared<ObservedContext>(self, actor, host)));
    };
  }
  process->actors_.emplace(stage.timeline.host(), process, members);
  stage.timeline.trace(name, "starts");
  if (stage.observer != nullptr) {
    stage.observer->onStart(name);
  }
  return process;
}

void Process::dial(const std::string& peer, wire::Role peerRole,
                   const Owned<wire::Identity>& self) {
  if (!alive() || !dials_) {
    return;
  }
  const auto again = [weak = weak_from_this(), &timeline = stage_.timeline, peer, peerRole, self] {
    timeline.after(Duration(timeline.between(10, 500)), [=] {
      if (const auto process = weak.lock()) {
        process->dial(peer, peerRole, self);
      }
    });
  };
  const auto other = stage_.find(peer);
  if (!other || !stage_.network.reachable(name_, peer)) {
    again();
    return;
  }
  const bool local = peerRole == wire::Role::KEEPER;
  const Address here = takeNext(nextAddress_);
  const Address there = takeNext(other->nextAddress_);
  connections_[here] = {{name_, peer, other, there, local}, again, self};
  other->connections_[there] = {{peer, name_, weak_from_this(), here, local}};
  post(here, openedBy(*identity(peerRole)));
  other->post(there, openedBy(*self));
}

void Process::searchForSuccessor() {
  constexpr Duration kLookInterval{100};
  const auto successor = stage_.find("manager");
  const auto former = std::ranges::find_if(connections_, [&](const auto& entry) {
    const Connection& connection = entry.second;
    return connection.onClosed && connection.wire.to == "manager" &&
           connection.wire.receiver.lock() != successor;
  });
  if (former == connections_.end()) {
    return;
  }
  const auto overdueAt = former->second.heartbeat.overdueAt();
  if (!overdueAt || stage_.timeline.now() < *overdueAt || !successor ||
      !stage_.network.reachable(name_, "manager")) {
    stage_.timeline.after(kLookInterval,
                          [self = shared_from_this()] { self->searchForSuccessor(); });
    return;
  }
  stage_.timeline.trace(name_, "finds the next manager");
  former->second.onClosed = {};
  dial("manager", wire::Role::MANAGER, former->second.self);
  stage_.timeline.after(Duration(1), [self = shared_from_this(), address = former->first] {
    self->stage_.require(!self->connections_.contains(address),
                         [&] { return self->name_ + " listens to two managers"; });
  });
}

void Process::kill() {
  if (!alive()) {
    return;
  }
  stage_.timeline.trace(name_, "is gone");
  actors_.reset();
  cutOff();
}

void Process::cutOff() {
  dials_ = false;
  while (!connections_.empty()) {
    close(connections_.begin()->first, "");
  }
}

bool Process::receive(Address from, const Message& frame) {
  const auto connection = connections_.find(from);
  if (connection == connections_.end()) {
    return false;
  }
  connection->second.heartbeat.onHeard();
  if (frame->isClosed()) {
    close(from, "the connection closed");
  } else {
    post(from, frame);
  }
  return true;
}

void Process::post(Address from, const Message& message) {
  if (actors_) {
    actors_->post(from, message);
  }
}

void Process::close(Address address, const std::string& why) {
  if (auto entry = connections_.extract(address)) {
    stage_.network.carry(entry.mapped().wire, closedBecause(why), [] {});
    post(address, closedBecause(why));
    if (entry.mapped().onClosed) {
      entry.mapped().onClosed();
    }
  }
}

uint64_t Process::now() const {
  return stage_.wallClock(name_);
}

void Process::transmit(Address to, Message message) {
  if (!alive()) {
    return;
  }
  if (to == Address::kProcesses) {
    for (const Message& local : unbatch(message)) {
      onLocalMessage(local);
    }
  } else if (message->isHangUp()) {
    close(to, "hung up");
  } else if (const auto connection = connections_.find(to);
             connection != connections_.end() && !muted) {
    connection->second.heartbeat.onSent(*message, stage_.timeline.now());
    stage_.network.carry(connection->second.wire, message, [weak = weak_from_this(), to] {
      if (const auto process = weak.lock()) {
        process->close(to, "connection reset");
      }
    });
  }
}

void Process::log(Level level, const std::string& actor, const std::string& text) {
  stage_.timeline.trace(name_ + "/" + actor, "logs: " + text);
  stage_.require(
      level != Level::kError || !text.starts_with("crashed") || text.ends_with(kInjectedCrash),
      [&] { return fmt::format("{}/{} {}", name_, actor, text); });
}

void Process::exit(int status) {
  // A moment later, so that its last words get out.
  stage_.timeline.after(Duration(1), [self = shared_from_this(), status] {
    if (self->alive() && !self->ignoresExit) {
      self->kill();
      self->onExit(status);
    }
  });
}

void Process::crashed(const std::string& actor, const Error& error) {
  stage_.timeline.trace(name_ + "/" + actor, std::string("crashes: ") + error.what());
  kill();
  onCrash(error);
}

bool Process::beforeStep(const std::string& actor, Address from, const Message& message) {
  if (!alive()) {
    return false;
  }
  if (!stage_.doomedActors.empty()) {
    if (const auto doomed = stage_.doomedActors.find(name_ + "/" + actor);
        doomed != stage_.doomedActors.end()) {
      stage_.doomedActors.erase(doomed);
      throw Error("{}", kInjectedCrash);
    }
  }
  settling_ = !message;
  forEachMessageIn(message, [&](Received inner) {
    traceStep(actor, from, inner);
    stage_.onMessage(actor, inner);
    if (stage_.eavesdropper) {
      stage_.eavesdropper(inner);
    }
    if (stage_.observer != nullptr) {
      stage_.observer->onReceive(partyOf(actor), from, inner);
    }
  });
  return true;
}

void Process::afterStep(const std::string& actor, const Actor& state) {
  const Party party = partyOf(actor);
  if (!party.superseded) {
    stage_.onStep(state);
  }
  if (settling_ && stage_.observer != nullptr) {
    stage_.observer->onSettled(party, state);
  }
}

Party Process::partyOf(const std::string& actor) const {
  return {name_, actor, stage_.processes.at(name_).get() != this};
}

void Process::traceStep(const std::string& actor, Address from, Received message) const {
  if (!stage_.timeline.tracer || message.isTick() || isAnyHeartbeat(message)) {
    return;
  }
  constexpr std::array kSenders{"", "manager", "scheduler", "store", "its own code"};
  const auto connection = connections_.find(from);
  const auto index = static_cast<size_t>(from);
  const std::string sender = connection != connections_.end() ? connection->second.wire.to
                             : from >= Address::kFirstChild   ? "a batch master"
                             : index < kSenders.size()        ? kSenders.at(index)
                                                              : "a closed connection";
  stage_.timeline.trace(name_ + "/" + actor,
                        fmt::format("from {}: {}", sender, summarise(message)));
}

}  // namespace heddle::sim
