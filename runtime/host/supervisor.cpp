#include "runtime/host/supervisor.hpp"

#include <fmt/core.h>

#include "actors/model/text.hpp"
#include "runtime/net/frame.hpp"
#include "runtime/net/sockets.hpp"
#include "runtime/os/logging.hpp"

namespace heddle {
namespace {

using std::chrono::milliseconds;

// A peer may have this much in the main actor's mailbox. Past it, it is not read from.
constexpr size_t kWindowBytes = 256 * limits::kKib;
constexpr size_t kEnvelopeBytes = 256;

constexpr milliseconds kFirstBackoff{20};
constexpr milliseconds kLongestBackoff{5000};
constexpr auto kHealthyRun = 2 * kj::SECONDS;

bool carriesLaunch(Received message) {
  if (message.isBatch()) {
    for (const auto inner : message.getBatch().getMessages()) {
      if (carriesLaunch(inner)) {
        return true;
      }
    }
  }
  return message.isLaunch() || (message.isForMaster() && message.getForMaster().isLaunch());
}

}  // namespace

// The actors' side: turns each call into a task for the event loop's thread.
class Supervisor::RealWorld final : public World {
public:
  RealWorld(std::shared_ptr<Inbox<LoopTask>> loopTasks, std::shared_ptr<MailboxGauges> gauges,
            uint64_t generation)
      : loopTasks_(std::move(loopTasks)), gauges_(std::move(gauges)), generation_(generation) {}

  [[nodiscard]] uint64_t now() const override { return wallClockMs(); }

  void log(Level level, const std::string& actor, const std::string& text) override {
    heddle::log(level, actor, text);
  }

  void transmit(Address to, Message message) override {
    loopTasks_->push(
        [to, message = std::move(message)](Supervisor& owner) { owner.transmit(to, message); });
  }

  void caughtUp(Address peer) override {
    loopTasks_->push([peer](Supervisor& owner) { owner.resume(peer); });
  }

  MailboxGauge* gaugeFor(const std::string& actor) override {
    const auto found = gauges_->find(actor.substr(0, actor.find('-')));
    return found == gauges_->end() ? nullptr : &found->second;
  }

  void exit(int status) override {
    loopTasks_->push([status](Supervisor& owner) { owner.exit_.fulfiller->fulfill(int{status}); });
  }

  void crashed(const std::string& actor, const Error& error) override {
    loopTasks_->push(
        [actor, what = std::string(error.what()), generation = generation_](Supervisor& owner) {
          if (generation == owner.generation_) {
            owner.restartLater(actor, what);
          }
        });
  }

private:
  std::shared_ptr<Inbox<LoopTask>> loopTasks_;
  std::shared_ptr<MailboxGauges> gauges_;
  uint64_t generation_;
};

Supervisor::Supervisor(EventLoop& loop, size_t threads, OnCrash onCrash, MakeActors makeActors,
                       std::shared_ptr<MailboxGauges> gauges)
    : loop_(loop),
      onCrash_(onCrash),
      makeActors_(std::move(makeActors)),
      gauges_(std::move(gauges)),
      host_(threads) {
  start();
  tasks_.add(loop_.whenReadable(loopTasks_->descriptor(), [this] {
    for (const LoopTask& task : loopTasks_->takeAll()) {
      task(*this);
    }
  }));
}

void Supervisor::start() {
  actors_.emplace(host_, std::make_shared<RealWorld>(loopTasks_, gauges_, generation_),
                  makeActors_());
  startedAt_ = loop_.timer().now();
}

void Supervisor::post(Message message) {
  if (actors_) {
    actors_->post(Address::kProcesses, std::move(message));
  }
}

void Supervisor::restart(const std::string& why) {
  if (actors_) {
    restartLater("supervisor", why);
  }
}

void Supervisor::restartLater(const std::string& actor, const std::string& what) {
  ++generation_;
  actors_.reset();
  for (const auto& [address, peer] : std::exchange(peers_, {})) {
    peer.connection->close("restarting");
  }
  if (onCrash_ == OnCrash::kExit) {
    exit_.fulfiller->reject(failure(what));
    restarted_ = kj::Promise<void>(kj::NEVER_DONE).fork();
    return;
  }
  const bool wasHealthy = loop_.timer().now() - startedAt_ > kHealthyRun;
  backoff_ = wasHealthy ? kFirstBackoff : std::clamp(2 * backoff_, kFirstBackoff, kLongestBackoff);
  log(Level::kError, actor, fmt::format("{}; restarting in {} ms", what, backoff_.count()));
  restarted_ = loop_.after(backoff_)
                   .then([this] { start(); })
                   .catch_([this](kj::Exception&& exception) -> kj::Promise<void> {
                     exit_.fulfiller->reject(std::move(exception));
                     return kj::NEVER_DONE;
                   })
                   .fork();
}

kj::Promise<void> Supervisor::attach(kj::Own<Connection> connection,
                                     const Owned<wire::Identity>& peer) {
  if (!actors_) {
    return restarted_.addBranch().then([this, connection = std::move(connection), peer]() mutable {
      return attach(std::move(connection), peer);
    });
  }
  if (const auto role = peer->getRole();
      role == wire::Role::MANAGER || role == wire::Role::NODE || role == wire::Role::KEEPER) {
    connection->allowBursts();  // Launches go to these.
  }
  const Address address = takeNext(nextAddress_);
  peers_.emplace(address, Peer{connection.get()});
  actors_->post(address, openedBy(*peer));
  auto served =
      connection
          ->serve([this, address](Message message) { return deliver(address, std::move(message)); })
          .then([this, address, &closing = *connection](const std::string& why) {
            if (peers_.erase(address) > 0) {
              actors_->post(address, closedBecause(why));
            }
            return closing.linger();
          });
  return served.attach(kj::defer([this, address] { peers_.erase(address); }),
                       std::move(connection));
}

kj::Promise<void> Supervisor::keepAttached(Dial dial, wire::Role peer) {
  return keepDialling(loop_, "the " + nameOf(peer), std::move(dial),
                      [this, peer](kj::Own<Connection> connection) {
                        return attach(std::move(connection), identity(peer));
                      });
}

kj::Promise<void> Supervisor::deliver(Address from, Message message) {
  const auto peer = peers_.find(from);
  if (peer == peers_.end()) {
    return kj::NEVER_DONE;
  }
  peer->second.unconfirmedBytes += message.bytes().size() + kEnvelopeBytes;
  peer->second.sendsLaunches = peer->second.sendsLaunches || carriesLaunch(*message);
  actors_->post(from, std::move(message));
  if (peer->second.unconfirmedBytes < kWindowBytes) {
    return kj::READY_NOW;
  }
  auto receipt = kj::newPromiseAndFulfiller<void>();
  peer->second.resume = std::move(receipt.fulfiller);
  actors_->askForReceipt(from);
  return std::move(receipt.promise);
}

void Supervisor::resume(Address peer) {
  const auto found = peers_.find(peer);
  if (found == peers_.end()) {
    return;
  }
  // Launches are passed on, so they are read no faster than they can be written.
  if (found->second.sendsLaunches) {
    const auto behind = std::ranges::find_if(
        peers_, [](const auto& other) { return other.second.connection->isBehind(); });
    if (behind != peers_.end()) {
      tasks_.add(behind->second.connection->whenCaughtUp().then([this, peer] { resume(peer); }));
      return;
    }
  }
  found->second.unconfirmedBytes = 0;
  found->second.resume->fulfill();
}

void Supervisor::transmit(Address to, const Message& message) {
  if (to == Address::kProcesses) {
    std::ranges::for_each(unbatch(message), onLocalMessage);
  }
  const auto peer = peers_.find(to);
  if (peer == peers_.end() || !mayTransmit()) {
    return;
  }
  if (message->isHangUp()) {
    peer->second.connection->close("hung up");
  } else {
    peer->second.connection->send(message);
  }
}

}  // namespace heddle
