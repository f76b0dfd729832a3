#pragma once

#include <vector>

#include "actors/manager/outbox.hpp"
#include "actors/manager/state/journal.hpp"

namespace heddle::manager {

// Stores what users and queues have had, for the scheduler, which alone works it out and uses it.
class PastUseRecords {
public:
  PastUseRecords(Journal& journal, Outbox& outbox) : journal_(journal), outbox_(outbox) {}

  void load(wire::PastUse::Reader record) { loaded_.emplace_back(record); }
  // Hands all that was loaded to the scheduler, before that hears of any application.
  void resume();

  // Asks the scheduler for its changes, every few ticks.
  void tick();
  void store(capnp::List<wire::PastUse>::Reader changes);

private:
  Journal& journal_;
  Outbox& outbox_;
  std::vector<Owned<wire::PastUse>> loaded_;  // Empty after `resume`.
  uint64_t ticks_ = 0;
};

}  // namespace heddle::manager
