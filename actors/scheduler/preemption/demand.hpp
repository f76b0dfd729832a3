#pragma once

#include <vector>

#include <absl/container/flat_hash_map.h>

#include "actors/scheduler/preemption/ideal_shares.hpp"

namespace heddle::scheduler {

// What waits in a partition. What a user's cap would not let them have is no demand.
struct DemandSurvey {
  std::vector<QueueShare*> leaves;                           // Those that have applications.
  absl::flat_hash_map<const QueueShare*, Backlog> backlogs;  // Of the leaves that want anything.
  Demand demand;
};

// It reads each waiting user's sums, and the cohorts only of users who have a cap.
DemandSurvey surveyDemand(Partition& partition);

// What the user's filed asks want in all, as far as their cap allows.
Vector wantedBy(UserShare& user);

}  // namespace heddle::scheduler
