#include "runtime/manager/election/leader_watch.hpp"

#include <cerrno>
#include <system_error>

#include "runtime/auth/dial.hpp"
#include "runtime/net/sockets.hpp"
#include "runtime/os/logging.hpp"

namespace heddle {
namespace {

// A firewall may forget a connection that is idle for longer, and its end would then go unseen.
constexpr std::chrono::minutes kLongestHold{1};
constexpr std::chrono::seconds kWatchPause{1};
// A dying process closes its sockets one by one, so its listener may outlast the connection.
constexpr std::chrono::milliseconds kFirstProbePause{5};
constexpr std::chrono::milliseconds kLastProbePause{320};

class LeaderWatch {
public:
  LeaderWatch(EventLoop& loop, const CredentialIssuer& issuer, uint32_t term)
      : loop_(loop),
        credential_(Credential::build(
            [&](auto out) { issuer.write(*identity(wire::Role::MANAGER), out); })),
        term_(term) {}

  kj::Promise<std::string> run() {
    return kj::evalLater(
               [this] { return dialLeader(loop_, credential_, ConnectionKind::kControl); })
        .then([this](LeaderConnection made) { return hold(std::move(made)); },
              [this](kj::Exception&&) { return runLater(); });
  }

private:
  kj::Promise<std::string> runLater() {
    return loop_.after(kWatchPause).then([this] { return run(); });
  }

  kj::Promise<std::string> hold(LeaderConnection made) {
    if (made.leader.term != term_) {
      return runLater();
    }
    if (std::exchange(address_, made.leader.address) != made.leader.address) {
      log(Level::kInfo, "election", "watching the leader at " + address_);
    }
    auto closed = made.connection->receive().ignoreResult();
    return loop_.within(kLongestHold, closed.attach(std::move(made.connection)))
        .then([this] { return probe(kFirstProbePause); },
              [this](kj::Exception&& why) {
                const bool timedOut = why.getType() == kj::Exception::Type::OVERLOADED;
                return timedOut ? run() : probe(kFirstProbePause);
              });
  }

  kj::Promise<std::string> probe(std::chrono::milliseconds pause) {
    return loop_.after(pause)
        .then([this] { return isRefused(); })
        .then([this, pause](bool refused) -> kj::Promise<std::string> {
          if (refused) {
            return address_;
          }
          return pause < kLastProbePause ? probe(4 * pause) : run();
        });
  }

  kj::Promise<bool> isRefused() {
    return loop_.within(kWatchPause, connectToAddress(loop_, address_))
        .then([](kj::Own<kj::AsyncIoStream>) { return false; },
              [](kj::Exception&& why) {  // KJ keeps only the text of an errno.
                return describe(why).find(std::generic_category().message(ECONNREFUSED)) !=
                       std::string::npos;
              });
  }

  EventLoop& loop_;
  Credential credential_;
  uint32_t term_;
  std::string address_;
};

}  // namespace

kj::Promise<std::string> untilLeaderIsGone(EventLoop& loop, const CredentialIssuer& issuer,
                                           uint32_t term) {
  auto watch = kj::heap<LeaderWatch>(loop, issuer, term);
  auto gone = watch->run();
  return gone.attach(std::move(watch));
}

}  // namespace heddle
