#pragma once

#include <optional>
#include <thread>

#include "runtime/auth/server_tls.hpp"
#include "runtime/http/settings.hpp"
#include "runtime/net/sockets.hpp"

namespace heddle::http {

// Serves the console and the APIs from a thread of its own, so that no page holds up the manager's
// connections. It reaches the manager as any client does.
class Server {
public:
  // Without `tls` it speaks plain HTTP.
  Server(Fd listener, std::optional<ServerTls> tls, Settings settings);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

private:
  SocketPair stop_ = socketPair();  // The thread ends when our end is closed.
  std::thread thread_;
};

}  // namespace heddle::http
