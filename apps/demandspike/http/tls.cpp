#include "apps/demandspike/http/tls.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

namespace demandspike {

void endSession(SSL* session) {
  if (SSL_is_init_finished(session) == 1) {
    SSL_shutdown(session);
    ERR_clear_error();
  }
  SSL_free(session);
}

TlsContext::TlsContext(const Plan& plan) : context_(SSL_CTX_new(TLS_client_method())) {
  constexpr std::array<unsigned char, 9> kHttp11{8, 'h', 't', 't', 'p', '/', '1', '.', '1'};
  SSL_CTX* context = context_.get();
  if (context == nullptr) {
    throw Error("cannot set up TLS; check this machine's OpenSSL configuration");
  }
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_alpn_protos(context, kHttp11.data(), kHttp11.size());
  // HTTP's own framing shows whether a reply was cut short.
  SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_read_ahead(context, 1);
  SSL_CTX_set_verify(context, plan.verifies ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
  if (!plan.authorities.empty()) {
    trust(plan.authorities);
  } else if (plan.verifies) {
    SSL_CTX_set_default_verify_paths(context);
  }
}

void TlsContext::trust(const std::string& pem) {
  const OpenSslOwner<BIO, BIO_free_all> input(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
  X509_STORE* store = SSL_CTX_get_cert_store(context_.get());
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);  // Trusted ones need not be roots.
  size_t trusted = 0;
  while (const OpenSslOwner<X509, X509_free> certificate{
      PEM_read_bio_X509(input.get(), nullptr, nullptr, nullptr)}) {
    trusted += X509_STORE_add_cert(store, certificate.get());
  }
  ERR_clear_error();
  if (trusted == 0) {
    throw Error("--cacert holds no certificate that can be read; give a PEM file");
  }
}

TlsSession TlsContext::startSession(int socket, const std::string& host) const {
  TlsSession session(SSL_new(context_.get()));
  if (!session || SSL_set_fd(session.get(), socket) != 1) {
    throw std::bad_alloc();
  }
  SSL_set_connect_state(session.get());
  const bool isAddress =
      X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session.get()), host.c_str()) == 1;
  if (!isAddress && (SSL_set1_host(session.get(), host.c_str()) != 1 ||
                     SSL_set_tlsext_host_name(session.get(), host.c_str()) != 1)) {
    throw Error("'{}' cannot be the name of a TLS server; check the URL", host);
  }
  return session;
}

std::string tlsProblem(const SSL* session) {
  const int systemError = errno;
  const unsigned long error = ERR_peek_error();
  ERR_clear_error();
  if (ERR_GET_REASON(error) == SSL_R_CERTIFICATE_VERIFY_FAILED) {
    const long result = SSL_get_verify_result(session);
    const bool misnamed =
        result == X509_V_ERR_HOSTNAME_MISMATCH || result == X509_V_ERR_IP_ADDRESS_MISMATCH;
    return fmt::format("its certificate is not trusted ({}); {}, or use --insecure",
                       X509_verify_cert_error_string(result),
                       misnamed ? "use a name that it lists" : "give its CA with --cacert");
  }
  if (ERR_GET_REASON(error) == SSL_R_WRONG_VERSION_NUMBER) {
    return "it does not speak TLS; try http://";
  }
  if (const char* reason = ERR_reason_error_string(error)) {
    return reason;
  }
  return systemError != 0 ? std::generic_category().message(systemError)
                          : "the server closed the connection";
}

}  // namespace demandspike
