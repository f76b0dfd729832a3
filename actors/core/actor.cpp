#include "actors/core/actor.hpp"

namespace heddle {

void Actor::deliver(Address from, Received message) {
  if (message.isOpened()) {
    exchange_.open(from);
  } else if (message.isClosed()) {
    exchange_.close(from);
  }
  if (message.isBatch()) {
    deliverBatch(from, message.getBatch());
  } else if (!exchange_.hungUp(from)) {
    receive(from, message);
  }
}

void Actor::deliverBatch(Address from, wire::Batch::Reader batch) {
  const auto order = exchange_.accept(from, batch.getSequence());
  if (order == Exchange::Order::kGap) {
    exchange_.hangUp(from);  // Both sides state what they know when they next connect.
  } else if (order == Exchange::Order::kNext) {
    prepare(batch);
    for (const auto message : batch.getMessages()) {
      if (exchange_.hungUp(from)) {
        return;
      }
      receive(from, message);
    }
  }
}

void Actor::settle() {
  beforeSending();
  exchange_.flush([this](Address to, Message message) { transmit(to, std::move(message)); });
  afterSending();
}

}  // namespace heddle
