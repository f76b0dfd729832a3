#include "runtime/manager/store_actor.hpp"

#include <absl/strings/numbers.h>

#include "actors/model/error.hpp"
#include "actors/model/store_keys.hpp"
#include "runtime/manager/inbox.hpp"

namespace heddle {
namespace {

// A store that has no record of the clock is at least as late as its cluster's beginning.
uint64_t lastKnownTime(Database& database) {
  uint64_t time = 0;
  for (const char* key : {keys::kCluster, keys::kClock}) {
    database.scan(key, keys::after(key), [&](const std::string&, const Record& record) {
      if (record->isCluster()) {
        time = record->getCluster().getClusterTime();
      } else if (uint64_t stored = 0; absl::SimpleAtoi(str(record->getMark()), &stored)) {
        time = stored;
      }
      return false;
    });
  }
  return time;
}

}  // namespace

manager::Snapshot takeOver(Database& database) {
  manager::Snapshot snapshot;
  try {
    snapshot.epoch = database.raiseEpoch();
  } catch (const Error& error) {
    snapshot.epoch = database.epoch();
    snapshot.writeError = error.what();
  }
  database.scan(keys::kLive, keys::endOf(keys::kLive),
                [&](const std::string&, const Record& record) {
                  snapshot.records.push_back(record);
                  return true;
                });
  snapshot.shortage = database.shortage();
  snapshot.lastKnownTime = lastKnownTime(database);
  return snapshot;
}

void StoreActor::receive(Address from, Received message) {
  switch (kindIn<StoreFromManager>(message)) {
    case StoreFromManager::STORE_REQUEST:
      send(from, execute(*database_, message.getStoreRequest()));
      break;
    case StoreFromManager::TICK:
      if (!ticksAwaited_.empty()) {
        ticksAwaited_.erase(ticksAwaited_.begin());
      }
      break;
  }
}

// The answer has left, so the manager goes on meanwhile.
void StoreActor::afterSending() {
  const auto delay = database_->upkeep();
  if (delay && (ticksAwaited_.empty() || *delay < *ticksAwaited_.begin())) {
    ticksAwaited_.insert(*delay);
    context().tickAfter(*delay);
  }
}

}  // namespace heddle
