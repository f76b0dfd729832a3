#pragma once

#include "runtime/net/connection.hpp"

namespace heddle {

struct SocketPair {
  Fd ours;
  Fd theirs;
};

SocketPair socketPair();
kj::Own<Connection> adoptSocket(EventLoop& loop, Fd socket);

// "host:port", with "*" for every address. Also returns the port, which is chosen if it was zero.
std::pair<Fd, uint16_t> listenOnAddress(const std::string& address);

kj::Promise<kj::Own<kj::AsyncIoStream>> connectToAddress(EventLoop& loop,
                                                         const std::string& address);

// Replaces any socket file that is there. The path may be of any length.
Fd listenOnPath(const Path& path, mode_t mode);
kj::Own<kj::ConnectionReceiver> listenOnPath(EventLoop& loop, const Path& path, mode_t mode);

// Negative or null, with errno set, if it cannot connect. Neither waits.
Fd connectToPath(const Path& path);
kj::Own<Connection> connectToPath(EventLoop& loop, const Path& path);

// Accepts for ever, pausing while descriptors are short.
kj::Promise<void> acceptAll(EventLoop& loop, kj::Own<kj::ConnectionReceiver> listener,
                            std::function<void(kj::AuthenticatedStream)> accepted);

// Delays that grow, with jitter so that peers cut off together do not return together.
class Backoff {
public:
  std::chrono::milliseconds next();

private:
  double ceilingMs_ = 5;
};

// Dials, hands the connection to `use` until that is done with it, and starts again. If a
// silent manager is replaced, `use` gets a connection to its successor while it still has the
// first.
kj::Promise<void> keepDialling(EventLoop& loop, std::string peer, Dial dial,
                               std::function<kj::Promise<void>(kj::Own<Connection>)> use);

// Lets `systemctl start` return, if systemd started this process and waits for that.
void announceReadiness();

// Each connection costs a descriptor, and the usual soft limit is a thousand.
void raiseDescriptorLimit();
int64_t descriptorLimit();

}  // namespace heddle
