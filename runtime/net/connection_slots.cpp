#include "runtime/net/connection_slots.hpp"

#include <algorithm>
#include <utility>

namespace heddle {

ConnectionSlots::Slot::Slot(ConnectionSlots& slots, std::string origin)
    : slots_(slots), origin_(std::move(origin)) {
  join(slots_.unclaimed_, origin_);
}

bool ConnectionSlots::Slot::claim(const std::string& holder, Standing standing) {
  if (pool_ == nullptr) {
    return false;
  }
  if (standing == Standing::kNeverEvicted) {
    join(slots_.neverEvicted_, "");
    slots_.evictPast(slots_.capacity());
    return true;
  }
  const SharedLimit& counts = slots_.claimed_.counts;
  // Between holders who differ by one, an eviction would only swap their places.
  if (standing == Standing::kOrdinary && counts.total() >= slots_.capacity() &&
      counts.heldBy(holder) + 1 >= counts.heldBy(counts.heaviest())) {
    return false;
  }
  slots_.evictPast(slots_.capacity() - 1);
  join(slots_.claimed_, holder);
  return true;
}

void ConnectionSlots::Slot::release() {
  if (pool_ != nullptr) {
    join(slots_.unclaimed_, origin_);
  }
}

kj::Promise<void> ConnectionSlots::Slot::untilDropped(kj::Promise<void> serving) {
  return serving.exclusiveJoin(std::move(dropped_.promise));
}

void ConnectionSlots::Slot::join(Pool& pool, const std::string& holder) {
  leave();
  pool_ = &pool;
  holder_ = holder;
  joinedAt_ = ++slots_.joins_;
  auto& own = pool.byHolder[holder];
  own.emplace(joinedAt_, this);
  pool.counts.add(holder, 1, own.begin()->first);
}

void ConnectionSlots::Slot::leave() {
  Pool* pool = std::exchange(pool_, nullptr);
  if (pool == nullptr) {
    return;
  }
  auto& own = pool->byHolder[holder_];
  own.erase(joinedAt_);
  pool->counts.add(holder_, -1, own.empty() ? 0 : own.begin()->first);
  if (own.empty()) {
    pool->byHolder.erase(holder_);
  }
}

kj::Own<ConnectionSlots::Slot> ConnectionSlots::open(std::string origin) {
  while (unclaimed_.counts.total() > 0 &&
         unclaimed_.counts.total() + claimed_.counts.total() >= capacity() + size_.spare) {
    Slot& oldest = *unclaimed_.byHolder.at(unclaimed_.counts.heaviest()).begin()->second;
    oldest.leave();
    oldest.dropped_.fulfiller->fulfill();
  }
  return kj::heap<Slot>(*this, std::move(origin));
}

int64_t ConnectionSlots::capacity() const {
  return std::max({size_.claimed - neverEvicted_.counts.total(), size_.claimed / 4, int64_t{1}});
}

void ConnectionSlots::evictPast(int64_t most) {
  while (claimed_.counts.total() > most) {
    Slot& newest = *claimed_.byHolder.at(claimed_.counts.heaviest()).rbegin()->second;
    newest.release();
    newest.onEvicted();
  }
}

}  // namespace heddle
