#include "runtime/net/connection.hpp"

#include "actors/model/error.hpp"
#include "runtime/net/frame.hpp"
#include "runtime/net/successor_search.hpp"

namespace heddle {
namespace {

constexpr size_t kUsualBufferBytes = 2 * limits::kKib;
constexpr size_t kIdleBufferBytes = 256;  // After a read that brought little more than a heartbeat.
constexpr std::chrono::seconds kLinger{1};
constexpr size_t kSharedBlockBytes = 16 * limits::kKib;
constexpr auto kLongestStall = 30 * kj::SECONDS;

}  // namespace

Connection::Connection(EventLoop& loop, kj::Own<kj::AsyncIoStream> stream)
    : loop_(loop), stream_(std::move(stream)) {}

bool Connection::readsTooSlowly() const {
  return backlogBytes_ > limits::kBacklogBytes &&
         (!allowsBursts_ || loop_.timer().now() - lastProgress_ > kLongestStall);
}

void Connection::send(const Message& message) {
  if (!open_) {
    return;
  }
  if (readsTooSlowly()) {
    queued_.clear();
    gathered_.clear();
    close("it reads too slowly");
    return;
  }
  if (search) {
    search->onSent(*message);
  }
  const bool idle = backlogBytes_ == 0;
  // A large block goes to many peers, so it is not copied, at the price of a write of its own.
  if (message.bytes().size() >= kSharedBlockBytes && message->isKeepBlock()) {
    appendFrameHeader(gathered_, message);
    queued_.push_back({std::exchange(gathered_, {}), message});
  } else {
    if (gathered_.size() >= limits::kPageBytes) {  // So that a burst is freed as it is written.
      queued_.push_back({std::exchange(gathered_, {})});
    }
    appendFrame(gathered_, message);
  }
  backlogBytes_ += kFrameHeaderBytes + message.bytes().size();
  if (idle) {
    lastProgress_ = loop_.timer().now();
    // Later, so that messages sent together share one write.
    writer_ =
        kj::evalLater([this] { return writeBacklog(); }).eagerlyEvaluate([this](kj::Exception&&) {
          open_ = false;  // The reader finds out why, after it has read what the peer sent.
        });
  }
}

// A part at a time, so that a slow peer can be told from one that has stopped.
kj::Promise<void> Connection::writeBacklog() {
  if (writing_.isDone() && !queued_.empty()) {
    writing_ = std::move(queued_.front());
    queued_.pop_front();
  } else if (writing_.isDone()) {
    writing_ = {std::exchange(gathered_, {})};
  }
  if (writing_.isDone()) {
    writing_.copied.shrink_to_fit();  // An idle connection keeps no buffer.
    return kj::READY_NOW;
  }
  const auto& [copied, shared, written] = writing_;
  const std::string_view part =
      written < copied.size() ? std::string_view(copied).substr(written, limits::kChunkBytes)
                              : shared.bytes().substr(written - copied.size(), limits::kChunkBytes);
  return stream_->write(part.data(), part.size()).then([this, size = part.size()] {
    writing_.written += size;
    backlogBytes_ -= size;
    lastProgress_ = loop_.timer().now();
    if (!isBehind()) {
      awaitingCatchUp_.clear();
    }
    return writeBacklog();
  });
}

kj::Promise<void> Connection::whenCaughtUp() {
  auto signal = kj::newPromiseAndFulfiller<void>();
  awaitingCatchUp_.push_back(std::move(signal.fulfiller));
  // Dropping the fulfiller is the signal, so that the connection's end gives it too.
  return signal.promise.catch_([](kj::Exception&&) {});
}

kj::Promise<void> Connection::fill(size_t size) {
  const size_t have = inputEnd_ - inputStart_;
  if (have >= size) {
    return kj::READY_NOW;
  }
  if (inputStart_ > 0 || have == input_.size()) {
    const bool isIdle = have == 0 && inputEnd_ > 0 && inputEnd_ <= kIdleBufferBytes / 2;
    input_.erase(0, std::exchange(inputStart_, 0));
    inputEnd_ = have;
    // Grows with what has arrived, so that a header alone cannot claim much memory.
    input_.resize(std::max(isIdle ? kIdleBufferBytes : kUsualBufferBytes,
                           std::min(size, std::max(4 * have, 2 * limits::kChunkBytes))));
    input_.shrink_to_fit();
  }
  return stream_->tryRead(&input_[have], 1, input_.size() - have)
      .then([this, size](size_t count) -> kj::Promise<void> {
        if (count == 0) {
          return unreachable("the connection closed");
        }
        if (search) {
          search->onHeard();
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
      return decodeFromPeer(bytes);
    });
  });
}

kj::Promise<void> Connection::receiveAll(const Handler& handler) {
  return receive()
      .then([this, &handler](Message message) -> kj::Promise<void> {
        if (whyClosing_ != nullptr) {
          close(whyClosing_);
          return kj::NEVER_DONE;
        }
        return handler(std::move(message));
      })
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
