#include "actors/manager/state/past_use_records.hpp"

#include <utility>

#include "actors/model/store_keys.hpp"

namespace heddle::manager {

void PastUseRecords::resume() {
  for (const auto& record : std::exchange(loaded_, {})) {
    outbox_.send(Address::kScheduler,
                 [&](Draft out) { out.initPastUse(1).setWithCaveats(0, *record); });
  }
}

void PastUseRecords::tick() {
  constexpr uint64_t kTicksPerCollection = 5;
  if (++ticks_ % kTicksPerCollection == 0) {
    outbox_.send(Address::kScheduler, [](Draft out) { out.setCollectPastUse(); });
  }
}

void PastUseRecords::store(capnp::List<wire::PastUse>::Reader changes) {
  for (const auto row : changes) {
    const std::string key =
        keys::pastUse(view(row.getLabel()), view(row.getQueue()), view(row.getUser()));
    if (row.getAverageMib() > 0) {
      journal_.put(key, [&](auto out) { out.setPastUse(row); });
    } else {
      journal_.erase(key);
    }
  }
}

}  // namespace heddle::manager
