#pragma once

#include "actors/scheduler/queues/cohort_tree.hpp"

// Keeps each user's waiting asks in cohorts. A change is only listed, and whoever reads the index
// first files what is listed. So an ask that is placed at once never enters it.
namespace heddle::scheduler {

void fileAsks(Partition& partition);

// These two are for when it starts and stops waiting.
void listForFiling(Ask& ask);
void forgetFiling(Ask& ask);
// For when a waiting ask may have changed its count or its shape.
void reviewFiling(Ask& ask);

// For when an application's use or rank may have changed.
inline void listForFiling(AppShare& share) {
  if (share.unfiledAt == kNotListed) {
    share.unfiledAt = static_cast<uint32_t>(share.partition->unfiledApps.size());
    share.partition->unfiledApps.push_back(&share);
  }
}
// For when it leaves its user, with no ask waiting.
void forgetFiling(AppShare& share);

Shape shapeOf(const Ask& ask);

// All that the user waits for, whatever their limits.
const Backlog& backlogOf(UserShare& user);

// Whether nothing but its shape restricts where it may go. If such an ask finds no room, nor would
// any other of its cohort, but for one that has a hold of its own.
bool isPlain(const Ask& ask);

// Visits each ask of the partition that has a hold, once.
template <class Visit>
void forEachHolder(const Partition& partition, const Visit& visit) {
  for (const auto* holds : {&partition.claims, &partition.reservations}) {
    for (const Hold& hold : *holds) {
      if (hold.ask->holds.front() == &hold) {
        visit(*hold.ask);
      }
    }
  }
}

}  // namespace heddle::scheduler
