#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <thread>

#include "actors/codec/credential_issuer.hpp"
#include "actors/election/candidate.hpp"
#include "runtime/host/inbox.hpp"
#include "runtime/net/event_loop.hpp"
#include "runtime/store/etcd/etcd.hpp"

namespace heddle {

// One term of one candidate. Its `election::Candidate` runs on a thread of its own, so that a busy
// manager keeps its lease. Destroying this gives the lease up, and the next leader need not wait.
class Election {
public:
  // `nameFile` is in a home that only one manager at a time can use. It keeps the candidate's name
  // for the next, which thereby knows that this one has gone.
  Election(EventLoop& loop, EtcdSettings settings, const std::string& who, CredentialIssuer issuer,
           const Path& nameFile);
  Election(const Election&) = delete;
  Election& operator=(const Election&) = delete;
  ~Election();

  // What the leader's key holds, once this candidate has won.
  [[nodiscard]] std::string candidate() const;
  // The number by which peers know its term.
  [[nodiscard]] uint32_t term() const;

  // By this machine's clock, and so right at once after a pause. A term that has ended stays so.
  bool leads();
  // Likewise, for any thread, and even after this has gone.
  [[nodiscard]] std::function<bool()> fence() const;
  // Call each once. The second says why the term is over.
  kj::Promise<void> won() { return std::move(won_.promise); }
  kj::Promise<std::string> lost();

  // Kept once etcd has shown that the key was still this term's at some time after this call.
  kj::Promise<void> confirm();

private:
  using Order = std::function<void(election::Candidate&)>;

  // The calls of `confirm` that share one read.
  struct Round {
    kj::PromiseFulfillerPair<void> signal = kj::newPromiseAndFulfiller<void>();
    kj::ForkedPromise<void> confirmed = signal.promise.fork();
  };

  void run();
  void takeNews();
  void watch(const std::string& leader);
  void reportGone(const std::string& name);
  void beginRound();
  kj::Promise<std::string> lapsed();

  EventLoop& loop_;
  EtcdSettings settings_;
  CredentialIssuer issuer_;
  std::string name_;
  Inbox<Order> orders_;             // To the election's thread,
  Inbox<election::Standing> news_;  // and from it.
  Fd stop_;
  // The election's thread writes this. It is zero outside the term.
  std::shared_ptr<std::atomic<election::Time>> termEnd_ =
      std::make_shared<std::atomic<election::Time>>();

  election::Standing standing_;
  bool lapsed_ = false;
  kj::PromiseFulfillerPair<void> won_ = kj::newPromiseAndFulfiller<void>();
  kj::PromiseFulfillerPair<void> deposed_ = kj::newPromiseAndFulfiller<void>();
  uint64_t rounds_ = 0;  // That have begun.
  kj::Own<Round> underWay_;
  kj::Own<Round> gathering_;
  kj::Promise<void> watching_ = kj::READY_NOW;
  Tasks tasks_;
  std::thread thread_;
};

}  // namespace heddle
