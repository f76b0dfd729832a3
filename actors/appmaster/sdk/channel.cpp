#include "actors/appmaster/sdk/channel.hpp"

#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"

namespace heddle {
namespace {

constexpr int kResendTicks = 2;

}  // namespace

Note dataNote(std::string_view bytes) {
  if (bytes.size() > limits::kNoteBytes) {
    throw Error("a message of {} bytes exceeds the limit of {} KiB; split it", bytes.size(),
                limits::kNoteBytes / limits::kKib);
  }
  return Note::build([&](auto out) { out.setData(asData(bytes)); });
}

void Channel::send(Note note) {
  // Only the latest progress matters, so a long outage does not pile it up.
  if (note->isProgress() && kept_.size() > everPosted_ && kept_.back()->isProgress()) {
    kept_.back() = std::move(note);
    return;
  }
  if (keptBytes_ + note.bytes().size() > limits::kUnacknowledgedNoteBytes) {
    throw Error("more than {} MiB of messages wait to be delivered; send less",
                limits::kUnacknowledgedNoteBytes / limits::kMib);
  }
  keptBytes_ += note.bytes().size();
  kept_.push_back(std::move(note));
}

std::vector<wire::Note::Reader> Channel::receive(wire::Post::Reader post) {
  if (!isMaster_ && post.getAttempt() > attempt_) {
    attempt_ = post.getAttempt();  // A new master numbers its notes afresh.
    expected_ = 0;
  }
  const bool current = post.getAttempt() == attempt_;
  if (!isMaster_ && !current) {
    return {};
  }
  for (; current && !kept_.empty() && oldest_ < post.getExpected(); ++oldest_) {
    keptBytes_ -= kept_.front().bytes().size();
    kept_.pop_front();
    inFlight_ -= inFlight_ > 0 ? 1 : 0;
    everPosted_ -= everPosted_ > 0 ? 1 : 0;
    ticksWithoutProgress_ = 0;
  }
  if (post.getResend()) {
    inFlight_ = 0;
  }
  expected_ = std::max(expected_, post.getFirst());  // An earlier master took the rest.
  std::vector<wire::Note::Reader> fresh;
  uint64_t number = post.getFirst();
  for (const auto note : post.getNotes()) {
    owesAcknowledgement_ = true;
    if (number++ == expected_) {
      fresh.push_back(note);
      ++expected_;
    }
  }
  return fresh;
}

void Channel::reconnected() {
  inFlight_ = 0;
  wantsResend_ = true;
}

void Channel::tick() {
  if (inFlight_ > 0 && ++ticksWithoutProgress_ >= kResendTicks) {
    ticksWithoutProgress_ = 0;
    inFlight_ = 0;
  }
}

// One post of notes is in flight at a time, which bounds what the manager has to carry.
std::optional<Message> Channel::takePost() {
  size_t count = 0;
  for (size_t bytes = 0; inFlight_ == 0 && count < kept_.size() && bytes < limits::kNoteBytes;
       ++count) {
    bytes += kept_[count].bytes().size();
  }
  if (count == 0 && !owesAcknowledgement_ && !wantsResend_) {
    return std::nullopt;
  }
  inFlight_ += count;
  everPosted_ = std::max(everPosted_, inFlight_);
  owesAcknowledgement_ = false;
  return Message::build([&](Draft out) {
    auto post = out.initPost();
    worker_.write(post.initWorker());
    post.setAttempt(attempt_);
    post.setFirst(oldest_);
    auto notes = post.initNotes(count);
    for (unsigned index = 0; index < count; ++index) {
      notes.setWithCaveats(index, *kept_[index]);
    }
    post.setExpected(expected_);
    post.setResend(std::exchange(wantsResend_, false));
  });
}

}  // namespace heddle
