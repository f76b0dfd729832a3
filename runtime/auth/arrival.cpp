#include "runtime/auth/arrival.hpp"

#include "runtime/net/frame.hpp"

namespace heddle {
namespace {

constexpr std::chrono::seconds kGreetingTime{10};
constexpr size_t kHelloBytes = 4 * limits::kKib;
constexpr unsigned kAcceptedSocket =
    kj::LowLevelAsyncIoProvider::ALREADY_CLOEXEC | kj::LowLevelAsyncIoProvider::ALREADY_NONBLOCK;

kj::Promise<std::string> readJust(kj::AsyncIoStream& stream, size_t size) {
  auto bytes = kj::heap<std::string>(size, '\0');
  auto read = stream.tryRead(bytes->data(), size, size);
  return read.then([bytes = std::move(bytes)](size_t count) mutable -> kj::Promise<std::string> {
    if (count < bytes->size()) {
      return unreachable("the connection closed");
    }
    return std::move(*bytes);
  });
}

}  // namespace

kj::Own<kj::AsyncIoStream> Arrival::borrowSocket(EventLoop& loop) const {
  return loop.descriptors().wrapSocketFd(socket_.get(), kAcceptedSocket);
}

kj::Promise<void> Arrival::greet(EventLoop& loop) {
  auto plain = borrowSocket(loop);
  if (context_ == nullptr) {
    return readHello(loop, std::move(plain));
  }
  session_ = std::make_unique<TlsSession>(context_);
  auto agreed = loop.within(kGreetingTime, session_->shakeHands(*plain));
  return agreed.then([this, &loop, plain = std::move(plain)]() mutable {
    context_ = nullptr;
    return readHello(loop, session_->streamOver(std::move(plain)));
  });
}

kj::Promise<void> Arrival::readHello(EventLoop& loop, kj::Own<kj::AsyncIoStream> stream) {
  auto read = readJust(*stream, kFrameHeaderBytes)
                  .then([&own = *stream](const std::string& header) {
                    return readJust(own, frameBodyBytes(header, kHelloBytes));
                  })
                  .then([this](const std::string& body) { hello_ = decodeFromPeer(body); });
  return loop.within(kGreetingTime, read.attach(std::move(stream)));
}

kj::Own<Connection> Arrival::open(EventLoop& loop) {
  hello_ = {};
  auto stream = loop.descriptors().wrapSocketFd(std::move(socket_), kAcceptedSocket);
  if (session_ != nullptr) {
    stream = session_->streamOver(std::move(stream));
    stream = stream.attach(std::move(session_));
  }
  return kj::heap<Connection>(loop, std::move(stream));
}

}  // namespace heddle
