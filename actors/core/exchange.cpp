#include "actors/core/exchange.hpp"

#include "actors/codec/gather.hpp"
#include "actors/model/limits.hpp"

namespace heddle {

void Exchange::send(Address to, const Message& message) {
  if (isReachable(to)) {
    append(to, message ? message : Message::build([](Draft) {}));
  }
}

void Exchange::sendUnbatched(Address to, const Message& message) {
  if (isReachable(to)) {
    outgoing_[to].push_back({.messages = {message}, .unbatched = true});
  }
}

void Exchange::append(Address to, Message message) {
  auto& batches = outgoing_[to];
  if (batches.empty() || batches.back().unbatched || batches.back().bytes >= limits::kPageBytes) {
    batches.emplace_back();
  }
  batches.back().bytes += message.bytes().size();
  batches.back().messages.push_back(std::move(message));
}

void Exchange::hangUp(Address peer) {
  const auto found = connections_.find(peer);
  if (found != connections_.end() && !std::exchange(found->second.hungUp, true)) {
    hangUps_.push_back(peer);
  }
}

bool Exchange::hungUp(Address peer) const {
  const auto found = connections_.find(peer);
  return found != connections_.end() && found->second.hungUp;
}

Exchange::Order Exchange::accept(Address from, uint64_t sequence) {
  const auto found = connections_.find(from);
  if (found == connections_.end()) {
    return Order::kNext;  // A mailbox in this process, which loses nothing.
  }
  uint64_t& received = found->second.received;
  if (sequence != received + 1) {
    return sequence <= received ? Order::kRepeat : Order::kGap;
  }
  ++received;
  return Order::kNext;
}

void Exchange::flush(const Transmit& transmit) {
  for (const auto& [to, batches] : std::exchange(outgoing_, {})) {
    for (const auto& pending : batches) {
      transmit(to, pending.unbatched ? pending.messages.front() : pack(to, pending));
    }
  }
  for (const Address peer : std::exchange(hangUps_, {})) {
    transmit(peer, Message::build([](Draft out) { out.setHangUp(); }));
  }
}

Message Exchange::pack(Address to, const PendingBatch& pending) {
  constexpr size_t kEnvelopeWords = 8;
  const auto connection = connections_.find(to);
  return gather<wire::Message>(pending.messages, kEnvelopeWords, [&](Draft out) {
    auto batch = out.initBatch();
    batch.setSequence(connection == connections_.end() ? 0 : ++connection->second.sent);
    return batch.initMessages(pending.messages.size());
  });
}

}  // namespace heddle
