#include "apps/demandspike/http/socket.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <openssl/err.h>

namespace demandspike {
namespace {

Fault connectFault(int error) {
  const char* remedy = "";
  if (error == EMFILE || error == ENFILE) {
    remedy = "; lower --connections, or raise the limit on open files";
  } else if (error == EADDRNOTAVAIL) {
    remedy = "; this machine may be out of ports, so keep connections alive or add nodes";
  }
  return {Outcome::kConnect, std::generic_category().message(error) + remedy};
}

}  // namespace

Socket::Socket(const Endpoint& endpoint, Poller& poller, void* owner)
    : poller_(poller),
      owner_(owner),
      socket_(socket(endpoint.address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {
  const int on = 1;
  const auto* address = reinterpret_cast<const sockaddr*>(&endpoint.address);
  if (socket_.get() < 0 || setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) < 0 ||
      (connect(socket_, address, endpoint.addressLength) < 0 && errno != EINPROGRESS) ||
      !poller_.watch(EPOLL_CTL_ADD, socket_, awaitsRoom_, owner_)) {
    throw connectFault(errno);
  }
  if (endpoint.tls) {
    tls_ = endpoint.tls->startSession(socket_, endpoint.origin.host);
  }
}

bool Socket::establish() {
  if (!connected_) {
    int error = 0;
    socklen_t size = sizeof error;
    if (getsockopt(socket_, SOL_SOCKET, SO_ERROR, &error, &size) < 0 || error != 0) {
      throw connectFault(error != 0 ? error : errno);
    }
    connected_ = true;
  }
  errno = 0;
  const int state = tls_ ? SSL_get_error(tls_.get(), SSL_do_handshake(tls_.get())) : SSL_ERROR_NONE;
  if (state != SSL_ERROR_NONE && state != SSL_ERROR_WANT_READ && state != SSL_ERROR_WANT_WRITE) {
    throw Fault(Outcome::kTls, tlsProblem(tls_.get()));
  }
  awaitRoom(state == SSL_ERROR_WANT_WRITE);
  return state == SSL_ERROR_NONE;
}

// A failure here is left for `read` to find, since the server may have replied before it closed.
size_t Socket::write(std::string_view bytes) {
  size_t written = 0;
  bool full = false;
  if (!tls_) {
    const ssize_t count = send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    written = std::max<ssize_t>(count, 0);
    full = count < 0 && errno == EAGAIN;
  } else if (SSL_write_ex(tls_.get(), bytes.data(), bytes.size(), &written) != 1) {
    full = SSL_get_error(tls_.get(), 0) == SSL_ERROR_WANT_WRITE;
    ERR_clear_error();
  }
  awaitRoom(full);
  return written;
}

std::optional<std::string_view> Socket::read(std::span<char> buffer) {
  if (!tls_) {
    const ssize_t count = recv(socket_, buffer.data(), buffer.size(), 0);
    if (count < 0 && errno != EAGAIN) {
      throw Fault(Outcome::kClosed, heddle::errnoText());
    }
    return count < 0 ? std::nullopt : std::optional(std::string_view(buffer.data(), count));
  }
  size_t count = 0;
  errno = 0;
  if (SSL_read_ex(tls_.get(), buffer.data(), buffer.size(), &count) == 1) {
    return std::string_view(buffer.data(), count);
  }
  switch (SSL_get_error(tls_.get(), 0)) {
    case SSL_ERROR_WANT_READ:
    case SSL_ERROR_WANT_WRITE: return std::nullopt;
    case SSL_ERROR_ZERO_RETURN: return std::string_view();
    case SSL_ERROR_SYSCALL: throw Fault(Outcome::kClosed, tlsProblem(tls_.get()));
    default: throw Fault(Outcome::kTls, tlsProblem(tls_.get()));
  }
}

void Socket::awaitRoom(bool wanted) {
  if (std::exchange(awaitsRoom_, wanted) != wanted &&
      !poller_.watch(EPOLL_CTL_MOD, socket_, wanted, owner_)) {
    throw connectFault(errno);
  }
}

}  // namespace demandspike
