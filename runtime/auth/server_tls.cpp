#include "runtime/auth/server_tls.hpp"

#include "runtime/auth/lean_tls.hpp"
#include "runtime/net/event_loop.hpp"
#include "runtime/os/logging.hpp"

namespace heddle {

void ServerTls::renewIfDue() {
  // One that was made while the clock was ahead may not be valid yet.
  const uint64_t now = wallClockMs();
  if (now >= fetchedAt_ && now < renewalTime_) {
    return;
  }
  fetchedAt_ = now;
  try {
    const auto [server, renewAfterMs] = fetch_();
    const kj::TlsKeypair pair{kj::TlsPrivateKey(kj::StringPtr(server.key.c_str())),
                              kj::TlsCertificate(kj::StringPtr(server.certificate.c_str()))};
    kj::TlsContext::Options options;
    options.defaultKeypair = pair;
    context_ = leanTlsContext(options);
    renewalTime_ = now + renewAfterMs;
  } catch (const std::exception& error) {
    if (!context_) {
      throw;
    }
    constexpr uint64_t kRetryMs = 10'000;  // Its files may be half replaced.
    renewalTime_ = now + kRetryMs;
    log(Level::kWarning, "tls", std::string("keeping the earlier certificate: ") + error.what());
  }
}

kj::Promise<kj::Own<kj::AsyncIoStream>> ServerTls::secure(kj::Own<kj::AsyncIoStream> plain) {
  renewIfDue();
  return context_->wrapServer(std::move(plain))
      .then([context = context_](kj::Own<kj::AsyncIoStream> stream) {
        return stream.attach(std::shared_ptr(context));
      });
}

}  // namespace heddle
