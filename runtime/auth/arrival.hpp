#pragma once

#include <functional>
#include <memory>

#include "runtime/auth/tls_session.hpp"
#include "runtime/net/connection.hpp"

namespace heddle {

// A connection that a manager has accepted, until it is served. Between its steps it belongs to no
// event loop, so each may be on another thread.
class Arrival {
public:
  // With no context it is local, and has no TLS.
  explicit Arrival(Fd socket, std::shared_ptr<const TlsContext> tls = nullptr)
      : socket_(std::move(socket)), context_(std::move(tls)) {}

  // Shakes hands, and reads the first frame and no more. The promise must not outlive this.
  kj::Promise<void> greet(EventLoop& loop);
  // False if TLS was not agreed, so that nothing can be said to the peer.
  [[nodiscard]] bool canHear() const { return context_ == nullptr; }
  [[nodiscard]] const Message& hello() const { return hello_; }

  // The last step.
  kj::Own<Connection> open(EventLoop& loop);

private:
  kj::Own<kj::AsyncIoStream> borrowSocket(EventLoop& loop) const;
  kj::Promise<void> readHello(EventLoop& loop, kj::Own<kj::AsyncIoStream> stream);

  Fd socket_;
  std::shared_ptr<const TlsContext> context_;  // Until the handshake is over.
  std::unique_ptr<TlsSession> session_;
  Message hello_;
};

// Does something to a connection, on the thread that serves it, unless it has ended by then.
using ConnectionControl = std::function<void(std::function<void(Connection&)>)>;

}  // namespace heddle
