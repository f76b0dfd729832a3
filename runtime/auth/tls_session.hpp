#pragma once

#include <memory>

#include <kj/async-io.h>

namespace heddle {

class TlsContext;

// One connection's TLS. It holds nothing of an event loop, so between reads and writes it can move
// to another thread with its socket.
class TlsSession {
public:
  explicit TlsSession(std::shared_ptr<const TlsContext> context);
  TlsSession(const TlsSession&) = delete;
  TlsSession& operator=(const TlsSession&) = delete;
  ~TlsSession();

  // A client must then write first, since the end of its handshake leaves with that.
  kj::Promise<void> shakeHands(kj::AsyncIoStream& plain);
  [[nodiscard]] bool wasResumed() const;

  // The stream must not outlive this.
  kj::Own<kj::AsyncIoStream> streamOver(kj::Own<kj::AsyncIoStream> plain);

private:
  class Stream;
  struct State;

  std::unique_ptr<State> state_;
};

// Shakes hands, and gives a stream that owns its session.
kj::Promise<kj::Own<kj::AsyncIoStream>> secureStream(std::shared_ptr<const TlsContext> context,
                                                     kj::Own<kj::AsyncIoStream> plain);

}  // namespace heddle
