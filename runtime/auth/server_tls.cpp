#include "runtime/auth/server_tls.hpp"

#include "runtime/auth/tls_context.hpp"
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
    const auto [server, renewAfterMs, ticketSecret] = fetch_();
    context_ = TlsContext::forServer(server.key, server.certificate, ticketSecret);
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

std::shared_ptr<const TlsContext> ServerTls::context() {
  renewIfDue();
  return context_;
}

kj::Promise<kj::Own<kj::AsyncIoStream>> ServerTls::secure(kj::Own<kj::AsyncIoStream> plain) {
  return secureStream(context(), std::move(plain));
}

}  // namespace heddle
