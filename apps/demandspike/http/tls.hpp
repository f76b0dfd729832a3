#pragma once

#include <memory>

#include <openssl/ssl.h>

#include "apps/demandspike/plan/plan.hpp"

namespace demandspike {

template <class Object, void (*release)(Object*)>
using OpenSslOwner = std::unique_ptr<Object, std::integral_constant<void (*)(Object*), release>>;

// Sends the closure alert that HTTP requires of a client, if the socket takes it at once.
void endSession(SSL* session);

using TlsSession = OpenSslOwner<SSL, endSession>;

// The certificate authorities that a run trusts.
class TlsContext {
public:
  // Throws Error if the plan's certificates cannot be read.
  explicit TlsContext(const Plan& plan);

  // A client's session on `socket`, which accepts only a certificate for `host`.
  [[nodiscard]] TlsSession startSession(int socket, const std::string& host) const;

private:
  void trust(const std::string& pem);

  OpenSslOwner<SSL_CTX, SSL_CTX_free> context_;
};

// Why the last call on `session` failed, with the remedy if there is one.
std::string tlsProblem(const SSL* session);

}  // namespace demandspike
