#pragma once

#include <sys/socket.h>

#include "apps/demandspike/http/poller.hpp"
#include "apps/demandspike/http/tls.hpp"
#include "apps/demandspike/measure/tally.hpp"

namespace demandspike {

// Ends one connection, and the request on it. The text never repeats what the server sent.
struct Fault : std::runtime_error {
  Fault(Outcome kind, const std::string& cause) : runtime_error(cause), outcome(kind) {}

  Outcome outcome;
};

// Where an origin's connections go.
struct Endpoint {
  Origin origin{};
  sockaddr_storage address{};
  socklen_t addressLength = 0;
  std::shared_ptr<const TlsContext> tls{};  // Null for plain HTTP.
  Time roundTrip{};
};

// A TCP or TLS connection that never blocks. Its calls throw Fault.
class Socket {
public:
  // The poller's events for it carry `owner`.
  Socket(const Endpoint& endpoint, Poller& poller, void* owner);

  // Call it on each event until it returns true.
  bool establish();

  // Returns how many bytes were taken. With zero, an event comes when it is worth trying again.
  size_t write(std::string_view bytes);

  // Nothing if there is none yet, and empty at the end of the stream.
  std::optional<std::string_view> read(std::span<char> buffer);

  // Whether TLS holds bytes for which no event will come.
  [[nodiscard]] bool hasUnread() const { return tls_ && SSL_has_pending(tls_.get()) == 1; }

private:
  void awaitRoom(bool wanted);

  Poller& poller_;
  void* owner_;
  Fd socket_;
  TlsSession tls_;  // After the socket, since it writes there as it ends.
  bool connected_ = false;
  bool awaitsRoom_ = true;
};

}  // namespace demandspike
