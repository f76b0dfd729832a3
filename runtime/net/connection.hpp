#pragma once

#include <list>
#include <memory>

#include "actors/model/limits.hpp"
#include "actors/model/message.hpp"
#include "runtime/net/event_loop.hpp"

namespace heddle {

class SuccessorSearch;

// Framed messages over a stream. A peer that sends a bad frame, or reads too slowly, is dropped.
class Connection {
public:
  // The next message is not read until the returned promise is kept.
  using Handler = std::function<kj::Promise<void>(Message)>;

  Connection(EventLoop& loop, kj::Own<kj::AsyncIoStream> stream);

  void send(const Message& message);
  kj::Promise<Message> receive(size_t limit = limits::kFrameBytes);

  // Hands over each message until the connection ends, and then says why it did. The promise is
  // never broken.
  kj::Promise<std::string> serve(Handler handler);

  // For a peer whose backlog is this side's doing, as with launches: however much waits for it, it
  // is dropped only once it has stopped reading.
  void allowBursts() { allowsBursts_ = true; }

  // Whether such a burst is past the usual limit. The promise is kept once it no longer is.
  [[nodiscard]] bool isBehind() const {
    return open_ && allowsBursts_ && backlogBytes_ > limits::kBacklogBytes;
  }
  kj::Promise<void> whenCaughtUp();

  // Makes `serve` return. Nothing more is sent.
  void close(const std::string& why);
  // Closes when the peer's next message arrives, and does not serve that. Until then, replies go
  // out.
  void closeAtNextMessage(const char* why) { whyClosing_ = why; }

  // Writes the backlog and waits briefly for the peer to leave, so that it reads all of that.
  kj::Promise<void> linger();

  // Set if this leads to a manager that another could replace.
  std::shared_ptr<SuccessorSearch> search;

private:
  struct Output {
    std::string copied{};
    Message shared{};  // If it is set, its frame's header ends `copied`.
    size_t written = 0;

    [[nodiscard]] bool isDone() const { return written == copied.size() + shared.bytes().size(); }
  };

  [[nodiscard]] bool readsTooSlowly() const;
  kj::Promise<void> fill(size_t size);
  kj::Promise<void> receiveAll(const Handler& handler);
  kj::Promise<void> writeBacklog();
  kj::Promise<void> discardInput();

  EventLoop& loop_;
  kj::Own<kj::AsyncIoStream> stream_;
  std::string input_;
  size_t inputStart_ = 0;
  size_t inputEnd_ = 0;
  // What is unsent, in order. Unless there are blocks or a burst, `queued_` stays empty.
  Output writing_;
  std::list<Output> queued_;
  std::string gathered_;
  size_t backlogBytes_ = 0;  // Of all three. While it is above zero, `writer_` is at work.
  bool allowsBursts_ = false;
  kj::TimePoint lastProgress_ = kj::origin<kj::TimePoint>();
  std::vector<kj::Own<kj::PromiseFulfiller<void>>> awaitingCatchUp_;
  bool open_ = true;
  const char* whyClosing_ = nullptr;
  kj::PromiseFulfillerPair<std::string> closed_ = kj::newPromiseAndFulfiller<std::string>();
  kj::Promise<void> writer_ = kj::READY_NOW;
};

using Dial = std::function<kj::Promise<kj::Own<Connection>>()>;

}  // namespace heddle
