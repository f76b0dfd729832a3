#include "runtime/net/connection.hpp"

#include "actors/model/decode.hpp"
#include "actors/model/error.hpp"
#include "runtime/net/frame.hpp"

namespace heddle {
namespace {

constexpr size_t kIdleBufferBytes = 2 * limits::kKib;
constexpr std::chrono::seconds kLinger{1};

}  // namespace

Connection::Connection(EventLoop& loop, kj::Own<kj::AsyncIoStream> stream)
    : loop_(loop), stream_(std::move(stream)) {}

void Connection::send(const Message& message) {
  if (!open_) {
    return;
  }
  if (backlog_.size() + writing_.size() > limits::kBacklogBytes) {
    backlog_ = {};
    close("it reads too slowly");
    return;
  }
  const bool idle = backlog_.empty() && writing_.empty();
  appendFrame(backlog_, message);
  if (idle) {
    // Later, so that messages sent together share one write.
    writer_ =
        kj::evalLater([this] { return writeBacklog(); }).eagerlyEvaluate([this](kj::Exception&&) {
          open_ = false;  // The reader finds out why, after it has taken the peer's last words.
        });
  }
}

kj::Promise<void> Connection::writeBacklog() {
  writing_ = std::exchange(backlog_, {});
  if (writing_.empty()) {
    writing_.shrink_to_fit();
    return kj::READY_NOW;
  }
  return stream_->write(writing_.data(), writing_.size()).then([this] { return writeBacklog(); });
}

kj::Promise<void> Connection::fill(size_t size) {
  const size_t have = inputEnd_ - inputStart_;
  if (have >= size) {
    return kj::READY_NOW;
  }
  if (inputStart_ > 0 || have == input_.size()) {
    input_.erase(0, std::exchange(inputStart_, 0));
    inputEnd_ = have;
    // Grows with what has arrived, so that a header alone cannot claim much memory.
    input_.resize(
        std::max(kIdleBufferBytes, std::min(size, std::max(4 * have, 2 * limits::kChunkBytes))));
    input_.shrink_to_fit();
  }
  return stream_->tryRead(&input_[have], 1, input_.size() - have)
      .then([this, size](size_t count) -> kj::Promise<void> {
        if (count == 0) {
          return unreachable("the connection closed");
        }
        inputEnd_ += count;
        return fill(size);
      });
}

kj::Promise<Message> Connection::receive(size_t limit) {
  return fill(kFrameHeaderBytes).then([this, limit] {
    const size_t body = frameBodyBytes(std::string_view(input_).substr(inputStart_), limit);
    return fill(kFrameHeaderBytes + body).then([this, body] {
      const auto bytes = std::string_view(input_).substr(inputStart_ + kFrameHeaderBytes, body);
      inputStart_ += kFrameHeaderBytes + body;
      Message message = decode<wire::Message>(bytes);
      if (isHostOnly(*message)) {
        throw Error("malformed message: a peer may not send that kind");
      }
      return message;
    });
  });
}

kj::Promise<void> Connection::receiveAll(const Handler& handler) {
  return receive()
      .then([&handler](Message message) { return handler(std::move(message)); })
      .then([this, &handler] { return receiveAll(handler); });
}

kj::Promise<std::string> Connection::serve(Handler handler) {
  auto kept = kj::heap<Handler>(std::move(handler));
  auto failed =
      receiveAll(*kept).then([] { return std::string(); },
                             [this](kj::Exception&& exception) {
                               if (exception.getType() != kj::Exception::Type::DISCONNECTED) {
                                 send(refusal(0, describe(exception)));
                               }
                               return describe(exception);
                             });
  return failed.attach(std::move(kept)).exclusiveJoin(std::move(closed_.promise));
}

void Connection::close(const std::string& why) {
  open_ = false;
  closed_.fulfiller->fulfill(std::string(why));
}

kj::Promise<void> Connection::linger() {
  open_ = false;
  auto leave = std::exchange(writer_, kj::READY_NOW).then([this] { return discardInput(); });
  return loop_.within(kLinger, std::move(leave)).catch_([](kj::Exception&&) {});
}

kj::Promise<void> Connection::discardInput() {
  stream_->shutdownWrite();
  return stream_->readAllBytes(limits::kChunkBytes).ignoreResult();
}

}  // namespace heddle
