#include "runtime/host/supervisor.hpp"

#include <fmt/core.h>

#include "actors/model/text.hpp"
#include "runtime/net/frame.hpp"
#include "runtime/net/sockets.hpp"
#include "runtime/os/logging.hpp"

namespace heddle {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kFirstBackoff{20};
constexpr milliseconds kLongestBackoff{5000};
constexpr auto kHealthyRun = 2 * kj::SECONDS;

}  // namespace

// The actors' side: turns each call into a task for one of the event loops.
class Supervisor::RealWorld final : public World {
public:
  explicit RealWorld(Supervisor& owner)
      : owner_(owner.ownLoop_.port(), &owner),
        loops_(owner.loops_),
        gauges_(owner.gauges_),
        generation_(owner.generation_) {}

  [[nodiscard]] uint64_t now() const override { return wallClockMs(); }

  void log(Level level, const std::string& actor, const std::string& text) override {
    heddle::log(level, actor, text);
  }

  void transmit(Address to, Message message) override {
    if (to == Address::kProcesses) {
      byWayOfOwner([message = std::move(message)](Supervisor& owner) {
        std::ranges::for_each(unbatch(message), std::cref(owner.onLocalMessage));
      });
    } else {
      postInOrder(loopOf(to), [to, message = std::move(message)](PeerConnections& peers) {
        peers.transmit(to, message);
      });
    }
  }

  void caughtUp(Address peer) override {
    postInOrder(loopOf(peer), [peer](PeerConnections& peers) { peers.resume(peer); });
  }

  MailboxGauge* gaugeFor(const std::string& actor) override {
    const auto found = gauges_->find(actor.substr(0, actor.find('-')));
    return found == gauges_->end() ? nullptr : &found->second;
  }

  void exit(int status) override {
    postInOrder(owner_,
                [status](Supervisor& owner) { owner.exit_.fulfiller->fulfill(int{status}); });
  }

  void crashed(const std::string& actor, const Error& error) override {
    owner_.post(
        [actor, what = std::string(error.what()), generation = generation_](Supervisor& owner) {
          if (generation == owner.generation_) {
            owner.restartLater(actor, what);
          }
        });
  }

private:
  [[nodiscard]] const Remote<PeerConnections>& loopOf(Address peer) const {
    return loops_[static_cast<uint64_t>(peer) % loops_.size()];
  }

  template <class Use>
  void byWayOfOwner(Use use) {
    ++*withOwner_;
    owner_.post([use = std::move(use), withOwner = withOwner_](Supervisor& owner) {
      use(owner);
      --*withOwner;
    });
  }

  // Straight to its loop, unless that would overtake something that the owner has yet to do.
  template <class Object, class Use>
  void postInOrder(const Remote<Object>& to, Use use) {
    if (*withOwner_ == 0) {
      to.post(std::move(use));
    } else {
      byWayOfOwner([to, use = std::move(use)](Supervisor&) { to.post(use); });
    }
  }

  Remote<Supervisor> owner_;
  PeerConnections::All loops_;
  std::shared_ptr<MailboxGauges> gauges_;
  uint64_t generation_;
  std::shared_ptr<std::atomic<size_t>> withOwner_ = std::make_shared<std::atomic<size_t>>(0);
};

Supervisor::Supervisor(EventLoop& loop, size_t threads, OnCrash onCrash, MakeActors makeActors,
                       SupervisorExtras extras)
    : loop_(loop),
      onCrash_(onCrash),
      makeActors_(std::move(makeActors)),
      gauges_(std::move(extras.gauges)),
      host_(threads),
      ownPeers_(std::make_shared<PeerConnections>(ownLoop_, extras.mayTransmit)),
      loops_{Remote(ownLoop_.port(), ownPeers_.get())} {
  ownLoop_.keep(ownPeers_);
  for (const TaskLoop::Port& port : extras.networkThreads) {
    loops_.push_back(Remote<PeerConnections>::make(port, extras.mayTransmit));
  }
  for (const auto& each : loops_) {
    each.post([all = loops_](PeerConnections& peers) { peers.meet(all); });
  }
  start();
}

void Supervisor::start() {
  actors_.emplace(host_, std::make_shared<RealWorld>(*this), makeActors_());
  startedAt_ = loop_.timer().now();
}

kj::Promise<int> Supervisor::exitStatus() {
  return exit_.promise.exclusiveJoin(ownLoop_.untilFailure().then([] { return 1; }));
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
  for (const auto& each : loops_) {
    each.post([](PeerConnections& peers) { peers.closeAll(); });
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
  return ownPeers_->serve(std::move(connection), newAddressOn(0), peer, actors_->mailbox());
}

void Supervisor::adopt(Fd socket, const Owned<wire::Identity>& peer) {
  tasks_.add(kj::evalNow([&] { return attach(adoptSocket(loop_, std::move(socket)), peer); }));
}

kj::Promise<void> Supervisor::attachOn(size_t loop, OpenConnection open,
                                       const Owned<wire::Identity>& peer) {
  if (!actors_) {
    return restarted_.addBranch().then(
        [this, loop, open = std::move(open), peer] { return attachOn(loop, open, peer); });
  }
  return loops_.at(loop).run(ownLoop_, [open = std::move(open), address = newAddressOn(loop), peer,
                                        mailbox = actors_->mailbox()](PeerConnections& peers) {
    return peers.serve(open(peers.loop()), address, peer, mailbox);
  });
}

Address Supervisor::newAddressOn(size_t loop) {
  return Address{(connections_++ * loops_.size()) + loop};
}

kj::Promise<void> Supervisor::keepAttached(Dial dial, wire::Role peer) {
  return keepDialling(loop_, "the " + nameOf(peer), std::move(dial),
                      [this, peer](kj::Own<Connection> connection) {
                        return attach(std::move(connection), identity(peer));
                      });
}

}  // namespace heddle
