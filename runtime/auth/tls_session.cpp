#include "runtime/auth/tls_session.hpp"

#include <algorithm>
#include <ctime>
#include <string>

#include <openssl/err.h>

#include "actors/model/limits.hpp"
#include "runtime/auth/tls_context.hpp"
#include "runtime/net/event_loop.hpp"

namespace heddle {
namespace {

constexpr size_t kLeastReadBytes = 512;  // All that an idle connection keeps for reading.
constexpr size_t kMostReadBytes = 64 * limits::kKib;
// Reading makes only alerts, which leave with the next write.
constexpr size_t kMostAlertBytes = 4 * limits::kKib;
// A ticket lasts a week, so a peer that has been connected for longer still has a good one.
constexpr time_t kTicketRenewalSeconds = 24L * 3600;

kj::Exception whyTlsFailed(const SSL* connection) {
  const unsigned long code = ERR_peek_error();
  ERR_clear_error();
  if (const long verdict = SSL_get_verify_result(connection); verdict != X509_V_OK) {
    return failure(
        fmt::format("its certificate is not trusted ({})", X509_verify_cert_error_string(verdict)));
  }
  const char* reason = ERR_reason_error_string(code);
  return failure(fmt::format("TLS failed: {}", reason != nullptr ? reason : "the peer ended it"));
}

}  // namespace

// OpenSSL sees only these buffers, and never a socket.
struct TlsSession::State {
  explicit State(std::shared_ptr<const TlsContext> shared) : context(std::move(shared)) {
    BIO* buffers = BIO_new(bufferMethods());
    BIO_set_data(buffers, this);
    BIO_set_init(buffers, 1);
    SSL_set_bio(tls.get(), buffers, buffers);
  }

  static const BIO_METHOD* bufferMethods() {
    static const BIO_METHOD* const kMethods = [] {
      BIO_METHOD* methods = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "buffers");
      BIO_meth_set_read_ex(methods, giveInput);
      BIO_meth_set_write_ex(methods, takeOutput);
      BIO_meth_set_ctrl(methods, [](BIO*, int command, long, void*) {
        return command == BIO_CTRL_FLUSH ? 1L : 0L;
      });
      return methods;
    }();
    return kMethods;
  }

  static int giveInput(BIO* buffers, char* into, size_t room, size_t* given) {
    auto& unread = static_cast<State*>(BIO_get_data(buffers))->unread;
    *given = unread.copy(into, room);
    unread.remove_prefix(*given);
    BIO_clear_retry_flags(buffers);
    if (*given == 0) {
      BIO_set_retry_read(buffers);
    }
    return *given > 0 ? 1 : 0;
  }

  static int takeOutput(BIO* buffers, const char* bytes, size_t size, size_t* taken) {
    static_cast<State*>(BIO_get_data(buffers))->output.append(bytes, size);
    *taken = size;
    return 1;
  }

  // For when all input has been used. False at the end of the stream.
  kj::Promise<bool> fill(kj::AsyncIoStream& plain) {
    if (input.size() != nextReadBytes) {
      input = kj::heapArray<char>(nextReadBytes);
    }
    return plain.tryRead(input.begin(), 1, input.size()).then([this](size_t count) {
      unread = {input.begin(), count};
      nextReadBytes = count == input.size() ? kMostReadBytes : kLeastReadBytes;
      return count > 0;
    });
  }

  kj::Promise<void> flush(kj::AsyncIoStream& plain) {
    if (output.empty()) {
      return kj::READY_NOW;
    }
    auto bytes = kj::heap<std::string>(std::exchange(output, {}));
    auto written = plain.write(bytes->data(), bytes->size());
    return written.attach(std::move(bytes));
  }

  void queueTicketIfDue() {
    if (const time_t now = time(nullptr); ticketDue <= now) {
      ticketDue = now + kTicketRenewalSeconds;
      SSL_new_session_ticket(tls.get());
    }
  }

  void onHandshakeDone() {
    if (SSL_is_server(tls.get()) == 1 && (SSL_get_options(tls.get()) & SSL_OP_NO_TICKET) == 0) {
      ticketDue = SSL_session_reused(tls.get()) == 1
                      ? SSL_SESSION_get_time(SSL_get_session(tls.get())) + kTicketRenewalSeconds
                      : 0;
    }
  }

  std::shared_ptr<const TlsContext> context;
  TlsContext::Handle tls = context->newConnection();
  kj::Array<char> input;
  std::string_view unread;                  // Of `input`.
  size_t nextReadBytes = 4 * limits::kKib;  // A handshake's messages come in one read.
  std::string output;
  time_t ticketDue = std::numeric_limits<time_t>::max();
};

class TlsSession::Stream final : public kj::AsyncIoStream {
public:
  Stream(State& state, kj::Own<kj::AsyncIoStream> plain)
      : state_(state), plain_(std::move(plain)) {}

  kj::Promise<size_t> tryRead(void* buffer, size_t least, size_t most) override {
    return readOn(kj::arrayPtr(static_cast<char*>(buffer), most), least, 0);
  }

  kj::Promise<void> write(const void* buffer, size_t size) override {
    const auto piece = kj::arrayPtr(static_cast<const kj::byte*>(buffer), size);
    return write(kj::arrayPtr(&piece, 1));
  }

  kj::Promise<void> write(kj::ArrayPtr<const kj::ArrayPtr<const kj::byte>> pieces) override {
    state_.queueTicketIfDue();
    for (const auto piece : pieces) {
      size_t written = 0;
      if (piece.size() > 0 && SSL_write_ex(tls(), piece.begin(), piece.size(), &written) != 1) {
        return whyTlsFailed(tls());
      }
    }
    return state_.flush(*plain_);
  }

  void shutdownWrite() override {
    SSL_shutdown(tls());
    ERR_clear_error();
    closing_ = kj::evalNow([this] {
                 return state_.flush(*plain_);
               }).then([this] {
                   plain_->shutdownWrite();
                 }).eagerlyEvaluate([](kj::Exception&&) {});  // The peer has left already.
  }

  kj::Promise<void> whenWriteDisconnected() override { return plain_->whenWriteDisconnected(); }
  void abortRead() override { plain_->abortRead(); }

private:
  [[nodiscard]] SSL* tls() const { return state_.tls.get(); }

  kj::Promise<size_t> readOn(kj::ArrayPtr<char> buffer, size_t least, size_t have) {
    while (have < buffer.size() && (!state_.unread.empty() || SSL_pending(tls()) > 0)) {
      size_t count = 0;
      ERR_clear_error();  // Another's error would be taken for this call's.
      if (SSL_read_ex(tls(), &buffer[have], buffer.size() - have, &count) == 1) {
        have += count;
      } else if (const int why = SSL_get_error(tls(), 0); why == SSL_ERROR_ZERO_RETURN) {
        return have;
      } else if (why != SSL_ERROR_WANT_READ || state_.output.size() > kMostAlertBytes) {
        return whyTlsFailed(tls());
      }
    }
    if (have >= least || (SSL_get_shutdown(tls()) & SSL_RECEIVED_SHUTDOWN) != 0) {
      return have;
    }
    // Frames and requests state their lengths, so an end without notice cuts nothing unseen.
    return state_.fill(*plain_).then([this, buffer, least, have](bool more) {
      return more ? readOn(buffer, least, have) : kj::Promise<size_t>(have);
    });
  }

  State& state_;
  kj::Own<kj::AsyncIoStream> plain_;
  kj::Promise<void> closing_ = nullptr;
};

TlsSession::TlsSession(std::shared_ptr<const TlsContext> context)
    : state_(std::make_unique<State>(std::move(context))) {}

TlsSession::~TlsSession() = default;

kj::Promise<void> TlsSession::shakeHands(kj::AsyncIoStream& plain) {
  SSL* tls = state_->tls.get();
  ERR_clear_error();
  const int result = SSL_do_handshake(tls);
  if (result == 1) {
    state_->onHandshakeDone();
    return SSL_is_server(tls) == 1 ? state_->flush(plain) : kj::READY_NOW;
  }
  if (SSL_get_error(tls, result) != SSL_ERROR_WANT_READ) {
    kj::Exception why = whyTlsFailed(tls);
    return state_
        ->flush(plain)  // The alert tells the peer why.
        .catch_([](kj::Exception&&) {})
        .then([why = std::move(why)]() mutable -> kj::Promise<void> { return std::move(why); });
  }
  return state_->flush(plain)
      .then([this, &plain] { return state_->fill(plain); })
      .then([this, &plain](bool more) -> kj::Promise<void> {
        return more ? shakeHands(plain) : unreachable("the connection closed");
      });
}

bool TlsSession::wasResumed() const {
  return SSL_session_reused(state_->tls.get()) == 1;
}

kj::Own<kj::AsyncIoStream> TlsSession::streamOver(kj::Own<kj::AsyncIoStream> plain) {
  return kj::heap<Stream>(*state_, std::move(plain));
}

kj::Promise<kj::Own<kj::AsyncIoStream>> secureStream(std::shared_ptr<const TlsContext> context,
                                                     kj::Own<kj::AsyncIoStream> plain) {
  auto session = kj::heap<TlsSession>(std::move(context));
  auto done = session->shakeHands(*plain);
  return done.then([session = std::move(session), plain = std::move(plain)]() mutable {
    auto stream = session->streamOver(std::move(plain));
    return stream.attach(std::move(session));
  });
}

}  // namespace heddle
