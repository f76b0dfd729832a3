#pragma once

#include <deque>

#include "apps/demandspike/http/allowance.hpp"
#include "apps/demandspike/http/meter.hpp"
#include "apps/demandspike/http/reply.hpp"
#include "apps/demandspike/http/requests.hpp"

namespace demandspike {

// The connections to one origin, and the requests that wait for one. A request takes whichever is
// free first, so a slow handshake delays nobody while another connection could serve.
class Pool {
public:
  // What the pools of one worker have in common.
  struct Shared {
    const Plan& plan;
    Clock clock;
    Requests requests{plan};
    Poller poller{};
    Meter meter{};
    std::vector<char> buffer = std::vector<char>(64 * kKib);
  };

  Pool(Shared& shared, Endpoint endpoint, size_t mostWaiting)
      : shared_(shared), endpoint_(std::move(endpoint)), mostWaiting_(mostWaiting) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  void submit(const Request& request);

  // Sends what can be sent, opens connections for the rest, and ends what has waited too long.
  // Returns when it must be called again, if no event comes first.
  Time dispatch(Time now);

  static void onEvent(const epoll_event& event);

  // Call it when the worker has nothing to do. What still waits then is no lag of the worker's.
  void noteIdle(Time now);

  void forgetWaiting() { waiting_.clear(); }
  void abandonAll();

  [[nodiscard]] size_t outstanding() const { return waiting_.size() + underWay_; }
  [[nodiscard]] Time oldestDue() const;

private:
  enum class State : uint8_t { kClosed, kOpening, kIdle, kBusy };

  struct Connection {
    Pool* pool;
    State state = State::kClosed;
    std::optional<Socket> socket{};
    std::optional<Request> request{};  // While it is opening, only one that is being sent again.
    RequestBytes bytes{};
    size_t written = 0;
    Reply reply{};
    Time deadline{};
    bool reused = false;
  };

  void open(Connection& connection, Time now);
  void advance(Connection& connection);
  void establish(Connection& connection);
  void begin(Connection& connection, Time now);
  void transmit(Connection& connection, Time now);
  void write(Connection& connection);
  void read(Connection& connection);
  void complete(Connection& connection);
  void fail(Connection& connection, const Fault& fault);
  void conclude(Connection& connection, Outcome outcome, std::string_view cause);
  void hangUp(Connection& connection);
  void makeIdle(Connection& connection);

  void expireConnections(Time now);
  void giveUpOnOldest();
  void noteLag(const Request& request, Time now);
  Request takeOldest();
  [[nodiscard]] bool full() const {
    return connections_.size() - closed_.size() >= shared_.plan.connections;
  }

  Shared& shared_;
  Endpoint endpoint_;
  size_t mostWaiting_;
  OpeningAllowance allowance_{endpoint_.roundTrip};

  std::deque<Request> waiting_;
  std::deque<Connection> connections_;  // It never shrinks, since events point into it.
  std::vector<Connection*> idle_;
  std::vector<Connection*> closed_;
  size_t opening_ = 0;  // Connections being opened, for no request in particular.
  size_t underWay_ = 0;

  Time nextExpiry_ = kNever;
  Time idleAt_ = Time::min();      // When the worker last had nothing to do.
  Time idleFullAt_ = Time::min();  // When it was last idle with every connection in use.
};

}  // namespace demandspike
