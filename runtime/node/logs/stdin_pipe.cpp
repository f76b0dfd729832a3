#include "runtime/node/logs/stdin_pipe.hpp"

#include <climits>
#include <utility>

#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "actors/model/ids.hpp"
#include "runtime/net/frame.hpp"
#include "runtime/net/sockets.hpp"
#include "runtime/node/logs/pipe_readers.hpp"
#include "runtime/os/process.hpp"

namespace heddle {
namespace {

constexpr timeval kOfferTransferTime{.tv_sec = 1};

}  // namespace

Path stdinSocket(const Path& folder, wire::Container::Reader container) {
  return folder / (ContainerId::of(container).text() + ".in");
}

StdinPipe::StdinPipe(Path socket)
    : socket_(std::move(socket)), listener_(listenOnPath(socket_, kPrivateFile)) {
  Pipe pipe;
  outlet_ = std::move(pipe.outlet);
  inlet_ = std::move(pipe.inlet);
  fcntl(outlet_, F_SETFL, 0);
  fcntl(inlet_, F_SETFL, O_NONBLOCK);
  name_ = pipeName(getpid(), outlet_.get());
}

StdinPipe::~StdinPipe() noexcept {
  unlink(socket_.c_str());
}

void StdinPipe::receiveOffer(const std::function<bool(wire::OfferStdin::Reader)>& take) {
  Fd peer(accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC));
  if (peer.get() < 0) {
    return;
  }
  setsockopt(peer, SOL_SOCKET, SO_RCVTIMEO, &kOfferTransferTime, sizeof(kOfferTransferTime));
  if (const auto message = readFrame(peer); message && take((*message)->getOfferStdin())) {
    offerer_ = std::move(peer);
  }
}

size_t StdinPipe::write(std::string_view bytes) {
  if (bytes.size() > PIPE_BUF) {
    fcntl(inlet_, F_SETPIPE_SZ, limits::kChunkBytes);  // If that is refused, it is only slower.
  }
  return std::max<ssize_t>(0, ::write(inlet_, bytes.data(), bytes.size()));
}

uint64_t StdinPipe::unreadBytes() const {
  int unread = 0;
  ioctl(outlet_, FIONREAD, &unread);
  return unread;
}

bool StdinPipe::isAwaited() const {
  return anyWaitsToRead(descendantsOf(getpid()), name_);
}

void StdinPipe::answerOffer(const Message& progress) {
  std::ignore = writeFrame(std::exchange(offerer_, nullptr), progress);
}

}  // namespace heddle
