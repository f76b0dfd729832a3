#include "actors/model/exchange.hpp"

#include "actors/model/limits.hpp"

namespace heddle {

void Exchange::send(Address to, const Message& message) {
  if (Parcel* parcel = parcelFor(to)) {
    parcel->messages.push_back(parcel->arena.getOrphanage().newOrphanCopy(*message));
  }
}

Exchange::Parcel* Exchange::parcelFor(Address to) {
  if (to == Address::kNobody || hungUp(to)) {
    return nullptr;
  }
  auto& parcels = outgoing_[to];
  if (parcels.empty() ||
      parcels.back()->arena.sizeInWords() * sizeof(capnp::word) >= limits::kPageBytes) {
    parcels.push_back(std::make_unique<Parcel>());
  }
  return parcels.back().get();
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
      transmit(to, pack(to, *parcel));
    }
  }
  for (const Address peer : std::exchange(hangUps_, {})) {
    transmit(peer, Message::build([](Draft out) { out.setHangUp(); }));
  }
}

Message Exchange::pack(Address to, Parcel& parcel) {
  const auto connection = connections_.find(to);
  auto root = parcel.arena.initRoot<wire::Message>();
  auto batch = root.initBatch();
  batch.setSequence(connection == connections_.end() ? 0 : ++connection->second.sent);
  auto list = batch.initMessages(parcel.messages.size());
  for (unsigned index = 0; index < list.size(); ++index) {
    list.adoptWithCaveats(index, std::move(parcel.messages[index]));
  }
  return Message(root.asReader());
}

}  // namespace heddle
