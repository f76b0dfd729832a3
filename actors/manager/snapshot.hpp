#pragma once

#include <string>
#include <vector>

#include "actors/model/owned.hpp"
#include "schema/store.capnp.h"

namespace heddle::manager {

// What the store held when a manager started.
struct Snapshot {
  uint32_t epoch = 0;
  std::vector<Owned<wire::Record>> records;  // The live ones, in key order.
  std::string writeError;      // If set, the epoch could not be raised, and nothing may change.
  uint64_t lastKnownTime = 0;  // By the last manager's clock. Zero in a new cluster.
  std::string shortage{};      // As in StoreReply.
};

}  // namespace heddle::manager
