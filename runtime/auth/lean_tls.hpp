#pragma once

#include <memory>

#include <kj/compat/tls.h>
#include <openssl/ssl.h>

namespace heddle {

// A manager holds thousands of connections, most of them quiet, so none keeps OpenSSL's buffers
// between records, or is offered resumption. KJ has no option for either, but OpenSSL shows each
// new connection to whoever registers extra data.
inline std::shared_ptr<kj::TlsContext> leanTlsContext(kj::TlsContext::Options options) {
  const auto onNew = [](void* connection, void*, CRYPTO_EX_DATA*, int, long, void*) {
    SSL_set_mode(static_cast<SSL*>(connection), SSL_MODE_RELEASE_BUFFERS);
    SSL_set_num_tickets(static_cast<SSL*>(connection), 0);
  };
  [[maybe_unused]] static const int kOnce =
      SSL_get_ex_new_index(0, nullptr, onNew, nullptr, nullptr);
  options.useSystemTrustStore = false;
  return std::make_shared<kj::TlsContext>(options);
}

}  // namespace heddle
