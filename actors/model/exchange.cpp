#include "actors/model/exchange.hpp"

#include "actors/model/limits.hpp"

namespace heddle {

void Exchange::send(Address to, Message message) {
  if (to != Address::kNobody && !hungUp(to)) {
    outgoing_[to].push_back(std::move(message));
  }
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
  for (const auto& [to, messages] : std::exchange(outgoing_, {})) {
    std::span<const Message> rest = messages;
    while (!rest.empty()) {
      size_t count = 0;
      for (size_t bytes = 0; count < rest.size() && bytes < limits::kPageBytes; ++count) {
        bytes += rest[count].bytes().size();
      }
      transmit(to, pack(to, rest.first(count)));
      rest = rest.subspan(count);
    }
  }
  for (const Address peer : std::exchange(hangUps_, {})) {
    transmit(peer, Message::build([](Draft out) { out.setHangUp(); }));
  }
}

Message Exchange::pack(Address to, std::span<const Message> messages) {
  const auto connection = connections_.find(to);
  return Message::build([&](Draft out) {
    auto batch = out.initBatch();
    batch.setSequence(connection == connections_.end() ? 0 : ++connection->second.sent);
    copyInto(batch.initMessages(messages.size()), messages);
  });
}

}  // namespace heddle
