#pragma once

#include <functional>

#include "runtime/auth/authority.hpp"
#include "runtime/auth/tls_session.hpp"

namespace heddle {

// A server's side of TLS, with a certificate that is fetched again from time to time.
class ServerTls {
public:
  struct Keys {
    Authority::Server server;
    uint64_t renewAfterMs;
    std::string ticketSecret{};  // If it is set, sessions can be resumed.
  };

  explicit ServerTls(std::function<Keys()> fetch) : fetch_(std::move(fetch)) {}

  // Throws if there is no usable certificate.
  void renewIfDue();
  std::shared_ptr<const TlsContext> context();
  kj::Promise<kj::Own<kj::AsyncIoStream>> secure(kj::Own<kj::AsyncIoStream> plain);

private:
  std::function<Keys()> fetch_;
  std::shared_ptr<const TlsContext> context_;
  uint64_t fetchedAt_ = 0;
  uint64_t renewalTime_ = 0;
};

}  // namespace heddle
