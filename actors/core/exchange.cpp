#include "actors/core/exchange.hpp"

#include "actors/codec/gather.hpp"
#include "actors/model/limits.hpp"

namespace heddle {

void Exchange::send(Address to, const Message& message) {
  if (isReachable(to)) {
    enclose(to, message ? message : Message::build([](Draft) {}));
  }
}

void Exchange::sendUnbatched(Address to, const Message& message) {
  if (isReachable(to)) {
    outgoing_[to].push_back({.messages = {message}, .unbatched = true});
  }
}

void Exchange::enclose(Address to, Message message) {
  auto& parcels = outgoing_[to];
  if (parcels.empty() || parcels.back().unbatched || parcels.back().bytes >= limits::kPageBytes) {
    parcels.emplace_back();
  }
  parcels.back().bytes += message.bytes().size();
  parcels.back().messages.push_back(std::move(message));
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
  for (const auto& [to, parcels] : std::exchange(outgoing_, {})) {
    for (const auto& parcel : parcels) {
      transmit(to, parcel.unbatched ? parcel.messages.front() : pack(to, parcel));
    }
  }
  for (const Address peer : std::exchange(hangUps_, {})) {
    transmit(peer, Message::build([](Draft out) { out.setHangUp(); }));
  }
}

Message Exchange::pack(Address to, const Parcel& parcel) {
  constexpr size_t kEnvelopeWords = 8;
  const auto connection = connections_.find(to);
  return gather<wire::Message>(parcel.messages, kEnvelopeWords, [&](Draft out) {
    auto batch = out.initBatch();
    batch.setSequence(connection == connections_.end() ? 0 : ++connection->second.sent);
    return batch.initMessages(parcel.messages.size());
  });
}

}  // namespace heddle
