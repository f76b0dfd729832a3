#pragma once

#include "actors/core/unanswered_heartbeat.hpp"
#include "runtime/net/connection.hpp"

namespace heddle {

// Belongs to a connection to one of several managers. When that manager falls silent, this dials
// the others. They keep it waiting unless one of them leads, so a slow leader keeps its peers.
class SuccessorSearch {
public:
  SuccessorSearch(EventLoop& loop, Dial dialOthers)
      : loop_(loop), dialOthers_(std::move(dialOthers)) {}

  void onSent(Received frame);
  void onHeard() { heartbeat_.onHeard(); }

  // A connection to the next leader. Nothing is dialled until this is called, and it is never
  // broken. Keep one such promise at a time.
  static kj::Promise<kj::Own<Connection>> successorOf(const Connection& present);

private:
  kj::Promise<kj::Own<Connection>> run();
  [[nodiscard]] UnansweredHeartbeat::Time now() const;

  EventLoop& loop_;
  Dial dialOthers_;
  UnansweredHeartbeat heartbeat_;
  kj::Own<kj::PromiseFulfiller<void>> awaitingHeartbeat_;
};

}  // namespace heddle
