#include "actors/node/container/stdin_feed.hpp"

#include <algorithm>
#include <utility>

namespace heddle::node {
namespace {

constexpr std::chrono::seconds kLongestHeldOffer{2};
constexpr std::chrono::seconds kRedialTime{10};  // For a client whose connection has closed.

}  // namespace

StdinFeed::StdinFeed(StdinChannel& channel, wire::StdinSource source, Instant now)
    : channel_(channel),
      source_(source),
      offeredAt_(now),
      senderGoneAt_(now + kClientPatience),
      due_(senderGoneAt_) {}

bool StdinFeed::onOffer(wire::OfferStdin::Reader offer, Instant now) {
  due_ = now;
  if (offer.getSenderLeft()) {
    senderGoneAt_ = std::min(senderGoneAt_, now + kRedialTime);
    return false;
  }
  senderGoneAt_ = now + kClientPatience;
  // A repeated offer overlaps what has been received. One that would leave a gap adds nothing.
  const auto bytes = view(offer.getBytes());
  const uint64_t received = written_ + unwritten_.size();
  if (!inputComplete_ && offer.getOffset() <= received &&
      received - offer.getOffset() <= bytes.size() && unwritten_.size() <= limits::kChunkBytes) {
    unwritten_ += bytes.substr(received - offer.getOffset());
    inputComplete_ = offer.getLast();
  }
  owesAnswer_ = true;
  answerAwaitsDemand_ = offer.getAwaitDemand();
  offeredAt_ = now;
  return true;
}

void StdinFeed::onTimer(Instant now) {
  if (now < due_) {
    return;
  }
  write();
  answerIfDue(now);
  if (!inputComplete_ && now >= senderGoneAt_) {
    onSenderGone();
  }
  if (owesAnswer_ || !unwritten_.empty()) {
    // No event says that a pipe has been emptied, so look, and less often the longer it takes.
    due_ =
        now + std::clamp<Instant::duration>((now - offeredAt_) / 4, std::chrono::microseconds(100),
                                            std::chrono::milliseconds(100));
  } else {
    due_ = closed_ ? kNever : std::max(senderGoneAt_, now + std::chrono::seconds(1));
  }
}

uint64_t StdinFeed::bytesRead() const {
  return written_ - std::min(channel_.unreadBytes(), written_);
}

void StdinFeed::write() {
  if (!unwritten_.empty()) {
    const size_t count = channel_.write(unwritten_);
    unwritten_.erase(0, count);
    written_ += count;
  }
  if (inputComplete_ && unwritten_.empty() && !std::exchange(closed_, true)) {
    channel_.close();
  }
}

void StdinFeed::answerIfDue(Instant now) {
  if (!owesAnswer_) {
    return;
  }
  const uint64_t read = bytesRead();
  const bool allRead = unwritten_.empty() && read == written_;
  const bool wantsMore = allRead && answerAwaitsDemand_ && channel_.isAwaited();
  if ((allRead && answerAwaitsDemand_ == wantsMore) || now >= offeredAt_ + kLongestHeldOffer) {
    owesAnswer_ = false;
    channel_.answerOffer(Message::build([&](Draft out) {
      out.initStdinProgress().setBytesRead(read);
      out.getStdinProgress().setWantsMore(wantsMore);
    }));
  }
}

void StdinFeed::onSenderGone() {
  if (source_ == wire::StdinSource::TERMINAL) {
    inputComplete_ = true;  // As when a terminal hangs up.
    write();
  } else {
    starved_ = bytesRead() == written_ + unwritten_.size() && channel_.isAwaited();
  }
}

}  // namespace heddle::node
