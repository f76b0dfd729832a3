#include "runtime/auth/tls_context.hpp"

#include <array>

#include <openssl/err.h>
#include <openssl/pem.h>

#include "runtime/auth/authority.hpp"
#include "runtime/net/event_loop.hpp"

namespace heddle {
namespace {

// A library's defaults may begin with a finite-field or post-quantum group, at many times the cost.
constexpr const char* kGroups = "X25519:P-256:P-384";
constexpr const char* kSuites =
    "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256:TLS_AES_256_GCM_SHA384";
constexpr const char* kSuitesBeforeTls13 = "ECDHE+AESGCM:ECDHE+CHACHA20";
constexpr long kTicketSeconds = 7L * 24 * 3600;  // The most that TLS allows.

void requireOfTls(bool succeeded, const char* action) {
  if (!succeeded) {
    const char* reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    kj::throwFatalException(failure(fmt::format("OpenSSL cannot {}: {}", action,
                                                reason != nullptr ? reason : "it is damaged")));
  }
}

std::unique_ptr<BIO, decltype(&BIO_free)> readerOf(std::string_view text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

// So that an encrypted key is refused, and nobody is asked for its password.
int noPassword(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) {
  return 0;
}

}  // namespace

TlsContext::TlsContext(const SSL_METHOD* method)
    : context_(SSL_CTX_new(method), SSL_CTX_free), lastSession_(nullptr, SSL_SESSION_free) {
  SSL_CTX* context = context_.get();
  requireOfTls(context != nullptr && SSL_CTX_set1_groups_list(context, kGroups) == 1 &&
                   SSL_CTX_set_ciphersuites(context, kSuites) == 1,
               "set up TLS");
  SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE);
  // Most of a manager's connections are quiet, so none keeps a buffer between records.
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);  // A TlsSession sends one when it is due.
}

std::shared_ptr<TlsContext> TlsContext::forClient(std::string_view authority) {
  auto made = std::make_shared<TlsContext>(TLS_client_method());
  SSL_CTX* context = made->context_.get();
  const std::unique_ptr<X509, decltype(&X509_free)> trusted(
      d2i_X509_bio(readerOf(authority).get(), nullptr), X509_free);
  requireOfTls(
      trusted != nullptr &&
          X509_STORE_add_cert(SSL_CTX_get_cert_store(context), trusted.get()) == 1 &&
          X509_VERIFY_PARAM_set1_host(SSL_CTX_get0_param(context), kManagerHostName, 0) == 1,
      "use the certificate in this credential");
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_app_data(context, made.get());
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
  SSL_CTX_sess_set_new_cb(context, keepSession);
  return made;
}

std::shared_ptr<TlsContext> TlsContext::forServer(std::string_view key,
                                                  std::string_view certificates,
                                                  std::string_view ticketSecret) {
  auto made = std::make_shared<TlsContext>(TLS_server_method());
  SSL_CTX* context = made->context_.get();
  made->useKeys(key, certificates);
  if (ticketSecret.empty()) {
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    requireOfTls(SSL_CTX_set_cipher_list(context, kSuitesBeforeTls13) == 1, "set up TLS");
  } else {
    made->useTickets(ticketSecret);
  }
  return made;
}

void TlsContext::useKeys(std::string_view key, std::string_view certificates) {
  const auto chain = readerOf(certificates);
  const auto next = [&] {
    return std::unique_ptr<X509, decltype(&X509_free)>(
        PEM_read_bio_X509(chain.get(), nullptr, noPassword, nullptr), X509_free);
  };
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> secret(
      PEM_read_bio_PrivateKey(readerOf(key).get(), nullptr, noPassword, nullptr), EVP_PKEY_free);
  const auto own = next();
  requireOfTls(
      secret != nullptr && own != nullptr &&
          SSL_CTX_use_cert_and_key(context_.get(), own.get(), secret.get(), nullptr, 1) == 1,
      "use the certificate with its key");
  while (const auto issuer = next()) {
    requireOfTls(SSL_CTX_add1_chain_cert(context_.get(), issuer.get()) == 1, "use the chain");
  }
  requireOfTls(ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE, "read the chain");
  ERR_clear_error();
}

// In TLS 1.3 a resumed session agrees on new keys too, so a ticket's key opens no past traffic.
void TlsContext::useTickets(std::string_view secret) {
  std::array<unsigned char, 80> keys{};  // A name, and keys for signing and for encrypting.
  const auto label = asData("session tickets");
  requireOfTls(PKCS5_PBKDF2_HMAC(secret.data(), static_cast<int>(secret.size()), label.begin(),
                                 static_cast<int>(label.size()), 1, EVP_sha256(), keys.size(),
                                 keys.data()) == 1 &&
                   SSL_CTX_set_tlsext_ticket_keys(context_.get(), keys.data(), keys.size()) == 1,
               "make the key for session tickets");
  SSL_CTX_set_timeout(context_.get(), kTicketSeconds);
}

// OpenSSL spoils a session once it is used, or its connection breaks, so it only gets copies.
int TlsContext::keepSession(SSL* connection, SSL_SESSION* session) {
  static_cast<TlsContext*>(SSL_CTX_get_app_data(SSL_get_SSL_CTX(connection)))
      ->lastSession_.reset(SSL_SESSION_dup(session));
  return 0;
}

TlsContext::Handle TlsContext::newConnection() const {
  Handle connection(SSL_new(context_.get()), SSL_free);
  requireOfTls(connection != nullptr, "begin a connection");
  if (lastSession_) {
    const decltype(lastSession_) copy(SSL_SESSION_dup(lastSession_.get()), SSL_SESSION_free);
    SSL_set_session(connection.get(), copy.get());
  }
  if (SSL_is_server(connection.get()) == 1) {
    SSL_set_accept_state(connection.get());
  } else {
    SSL_set_connect_state(connection.get());
  }
  return connection;
}

}  // namespace heddle
