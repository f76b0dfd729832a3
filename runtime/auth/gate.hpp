#pragma once

#include <optional>
#include <vector>

#include <kj/compat/tls.h>

#include "runtime/net/connection.hpp"

namespace heddle {

// The manager's only way in. A peer passes once the kernel, or a token over TLS, has named it.
class Gate {
public:
  using Admit =
      std::function<kj::Promise<void>(kj::Own<Connection>, Owned<wire::Identity>, bool bulk)>;

  Gate(EventLoop& loop, Owned<wire::Keys> keys, const std::vector<std::string>& admins,
       Admit admit);

  void serveLocal(kj::Own<kj::ConnectionReceiver> listener);
  void serveTls(kj::Own<kj::ConnectionReceiver> listener);

private:
  void greet(kj::Promise<kj::Own<kj::AsyncIoStream>> stream, std::optional<uid_t> localUser,
             const std::string& origin);
  kj::Promise<void> challenge(kj::Own<Connection> connection, std::optional<uid_t> localUser,
                              const std::string& origin);
  [[nodiscard]] Owned<wire::Identity> identify(Received hello,
                                               std::optional<uid_t> localUser) const;

  EventLoop& loop_;
  Owned<wire::Keys> keys_;
  const std::vector<std::string>& admins_;  // A reload may change them.
  Admit admit_;
  kj::Own<kj::TlsContext> tls_;
  Tasks tasks_;
};

}  // namespace heddle
