#pragma once

#include "actors/node/container/driver.hpp"

namespace heddle::node {

// Passes the input that a client offers on to a container, tells the client how much has been read,
// and notices when the client has gone.
class StdinFeed {
public:
  StdinFeed(StdinChannel& channel, wire::StdinSource source, Instant now);

  // True if the offer will be answered, in place of any earlier one. The timer is then due at once.
  bool onOffer(wire::OfferStdin::Reader offer, Instant now);

  void onTimer(Instant now);
  [[nodiscard]] Instant nextTimer() const { return due_; }

  [[nodiscard]] uint64_t bytesRead() const;
  // The container waits for input that will never come.
  [[nodiscard]] bool starved() const { return starved_; }

private:
  void write();
  void answerIfDue(Instant now);
  void onSenderGone();

  StdinChannel& channel_;
  wire::StdinSource source_;
  uint64_t written_ = 0;
  std::string unwritten_;  // What follows the written bytes. At most one offer over a chunk.
  bool inputComplete_ = false;
  bool closed_ = false;
  bool starved_ = false;

  bool owesAnswer_ = false;
  bool answerAwaitsDemand_ = false;  // Until the container asks for more.
  Instant offeredAt_;
  Instant senderGoneAt_;
  Instant due_;
};

}  // namespace heddle::node
