#include "runtime/node/logs/stdin_pipe.hpp"

#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "actors/model/ids.hpp"
#include "runtime/net/frame.hpp"
#include "runtime/net/sockets.hpp"
#include "runtime/node/logs/capture.hpp"
#include "runtime/node/logs/pipe_readers.hpp"

namespace heddle {
namespace {

constexpr std::chrono::seconds kLongestHeldOffer{2};
constexpr std::chrono::seconds kRedialTime{10};  // For a client whose connection has closed.
constexpr timeval kOfferTransferTime{.tv_sec = 1};

}  // namespace

Path stdinSocket(const Path& folder, wire::Container::Reader container) {
  return folder / (ContainerId::of(container).text() + ".in");
}

StdinPipe::StdinPipe(const Path& folder, wire::Container::Reader container,
                     wire::StdinSource source)
    : path_(stdinSocket(folder, container)),
      container_(container),
      source_(source),
      listener_(listenOnPath(path_, kPrivateFile)),
      senderGoneAt_(offeredAt_ + kClientPatience),
      due_(senderGoneAt_) {
  Pipe pipe;
  outlet_ = std::move(pipe.outlet);
  inlet_ = std::move(pipe.inlet);
  fcntl(outlet_, F_SETFL, 0);
  fcntl(inlet_, F_SETFL, O_NONBLOCK);
  name_ = pipeName(getpid(), outlet_.get());
}

StdinPipe::~StdinPipe() {
  unlink(path_.c_str());
}

void StdinPipe::advance() {
  acceptOffer();
  fill();
  answerIfDue();
  checkForSender();
  const auto now = Clock::now();
  if (asker_.get() >= 0 || !unwritten_.empty()) {
    // No event says that a pipe has been emptied, so look, and less often the longer it takes.
    due_ = now + std::clamp<Clock::duration>((now - offeredAt_) / 4, std::chrono::microseconds(100),
                                             std::chrono::milliseconds(100));
  } else if (inlet_.get() >= 0) {
    due_ = std::max(senderGoneAt_, now + std::chrono::seconds(1));
  } else {
    due_ = Clock::time_point::max();
  }
}

void StdinPipe::acceptOffer() {
  Fd peer(accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC));
  if (peer.get() < 0) {
    return;
  }
  setsockopt(peer, SOL_SOCKET, SO_RCVTIMEO, &kOfferTransferTime, sizeof(kOfferTransferTime));
  const auto message = readFrame(peer);
  // The manager has checked that the sender is the user whom the offer names.
  if (!message || (*message)->getOfferStdin().getContainer().getUser() != container_.getUser()) {
    return;
  }
  const auto offer = (*message)->getOfferStdin();
  if (offer.getSenderLeft()) {
    senderGoneAt_ = std::min(senderGoneAt_, Clock::now() + kRedialTime);
    return;
  }
  senderGoneAt_ = Clock::now() + kClientPatience;
  const auto bytes = view(offer.getBytes());
  const uint64_t received = written_ + unwritten_.size();
  if (!hasLast_ && offer.getOffset() <= received && received - offer.getOffset() <= bytes.size() &&
      unwritten_.size() <= limits::kChunkBytes) {
    unwritten_ += bytes.substr(received - offer.getOffset());
    hasLast_ = offer.getLast();
  }
  asker_ = std::move(peer);
  awaitsDemand_ = offer.getAwaitDemand();
  offeredAt_ = Clock::now();
}

void StdinPipe::fill() {
  if (unwritten_.size() > PIPE_BUF) {
    fcntl(inlet_, F_SETPIPE_SZ, limits::kChunkBytes);  // If that is refused, it is only slower.
  }
  const ssize_t count =
      unwritten_.empty() ? 0 : write(inlet_, unwritten_.data(), unwritten_.size());
  if (count > 0) {
    unwritten_.erase(0, count);
    written_ += count;
  }
  if (hasLast_ && unwritten_.empty()) {
    inlet_ = nullptr;
  }
}

void StdinPipe::answerIfDue() {
  if (asker_.get() < 0) {
    return;
  }
  const uint64_t read = bytesRead();
  const bool drained = unwritten_.empty() && read == written_;
  const bool wantsMore = drained && awaitsDemand_ && isAwaited();
  if ((drained && awaitsDemand_ == wantsMore) || Clock::now() >= offeredAt_ + kLongestHeldOffer) {
    std::ignore = writeFrame(std::exchange(asker_, nullptr), Message::build([&](Draft out) {
                               out.initStdinProgress().setBytesRead(read);
                               out.getStdinProgress().setWantsMore(wantsMore);
                             }));
  }
}

void StdinPipe::checkForSender() {
  if (hasLast_ || Clock::now() < std::max(senderGoneAt_, due_)) {
    return;
  }
  if (source_ == wire::StdinSource::TERMINAL) {
    hasLast_ = true;
    fill();
  } else {
    starved_ = bytesRead() == written_ + unwritten_.size() && isAwaited();
  }
}

uint64_t StdinPipe::bytesRead() const {
  int unread = 0;
  ioctl(outlet_, FIONREAD, &unread);
  return written_ - std::min<uint64_t>(unread, written_);
}

bool StdinPipe::isAwaited() const {
  return anyWaitsToRead(descendantsOf(getpid()), name_);
}

}  // namespace heddle
