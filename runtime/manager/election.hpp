#pragma once

#include <thread>

#include "runtime/host/inbox.hpp"
#include "runtime/net/event_loop.hpp"
#include "runtime/store/etcd/etcd.hpp"

namespace heddle {

// One term of one candidate. It has a thread of its own, so that a busy manager keeps its lease.
// Destroying it gives the lease up, and the next leader need not wait.
class Election {
public:
  Election(EventLoop& loop, EtcdSettings settings, const std::string& who);
  Election(const Election&) = delete;
  Election& operator=(const Election&) = delete;
  ~Election();

  [[nodiscard]] const std::string& candidate() const { return candidate_; }

  // By this machine's clock, and so right at once after a pause. A term that has ended stays so.
  bool leads();
  kj::Promise<void> won();
  kj::Promise<void> lost();

private:
  using Instant = std::chrono::nanoseconds;

  void run();
  bool campaign(Etcd& etcd, int64_t& lease);
  bool pause(std::chrono::milliseconds time) const;

  EventLoop& loop_;
  EtcdSettings settings_;
  std::string candidate_;
  Inbox<Instant> extensions_;
  std::optional<Instant> termEnd_;
  bool over_ = false;
  Fd stop_;
  std::thread thread_;
};

}  // namespace heddle
