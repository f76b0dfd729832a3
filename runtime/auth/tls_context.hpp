#pragma once

#include <memory>
#include <string_view>

#include <openssl/ssl.h>

namespace heddle {

// What one side's TLS connections share: its keys, and its choice of algorithms.
class TlsContext {
public:
  using Handle = std::unique_ptr<SSL, void (*)(SSL*)>;

  // For a peer of a manager, with the cluster's CA as DER. It resumes its last session, so only one
  // thread may use it.
  static std::shared_ptr<TlsContext> forClient(std::string_view authority);

  // Both are PEM. With a secret, it serves Heddle's own peers, and any server that has the same
  // secret resumes their sessions. Without one, it serves browsers. Any thread may use it.
  static std::shared_ptr<TlsContext> forServer(std::string_view key, std::string_view certificates,
                                               std::string_view ticketSecret);

  explicit TlsContext(const SSL_METHOD* method);

  // For a connection that has yet to shake hands. It must not outlive this.
  [[nodiscard]] Handle newConnection() const;

private:
  static int keepSession(SSL* connection, SSL_SESSION* session);
  void useKeys(std::string_view key, std::string_view certificates);
  void useTickets(std::string_view secret);

  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context_;
  std::unique_ptr<SSL_SESSION, void (*)(SSL_SESSION*)> lastSession_;
};

}  // namespace heddle
