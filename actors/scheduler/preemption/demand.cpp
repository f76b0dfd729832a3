#include "actors/scheduler/preemption/demand.hpp"

#include <absl/container/flat_hash_set.h>

#include "actors/scheduler/queues/caps.hpp"
#include "actors/scheduler/queues/cohorts.hpp"

namespace heddle::scheduler {
namespace {

// The sum, within the cap, over the cohorts for which `counts` is true.
template <class Counts>
Vector sumWithinCap(const UserShare& user, const Counts& counts) {
  Vector sum;
  for (const auto& [shape, cohorts] : user.backlog.shapes) {
    user.leaf->partition->steps += cohorts.size();
    for (const auto& [atOnce, cohort] : cohorts) {
      if (counts(*cohort)) {
        sum.add(shape.need, countWithinCap(*cohort->root, cohort->containers, sum));
      }
    }
  }
  return sum;
}

class DemandSurveyor {
public:
  DemandSurvey run(Partition& partition) {
    forEachHolder(partition, [&](const Ask& ask) {
      if (ask.owner->app->cap != nullptr) {
        withHolders_.insert(ask.filing.cohort);
      }
    });
    visit(*partition.root);
    return std::move(survey_);
  }

private:
  void visit(QueueShare& share) {
    forEachChildWithApps(share, [&](QueueShare& child) { visit(child); });
    if (share.queue->children.empty()) {
      survey_.leaves.push_back(&share);
    }
    if (share.waitingUsers == 0) {
      return;
    }
    Backlog backlog;
    Vector& demand = survey_.demand[&share];
    share.users.forEach([&](UserShare& user) {
      ++share.partition->steps;
      if (user.waitingAsks > 0) {
        demand.add(withinUserLimit(user, addTo(backlog, user)));
      }
    });
    if (backlog.least) {
      survey_.backlogs[&share] = std::move(backlog);
    }
  }

  // Returns what the user wants in all.
  Vector addTo(Backlog& backlog, UserShare& user) const {
    if (!isCappedAndWaiting(user)) {
      backlog.add(backlogOf(user));
      return backlogOf(user).sum;
    }
    return sumWithinCap(user, [&](const Cohort& cohort) {
      const bool counts = !passesCap(*cohort.root, cohort.atOnce) || withHolders_.contains(&cohort);
      if (const Vector& need = cohort.shape->need; counts) {
        backlog.add({Vector().plus(need, cohort.containers), Vector().plus(need, cohort.atOnce),
                     cohort.shape->gang});
      }
      return counts;
    });
  }

  DemandSurvey survey_;
  absl::flat_hash_set<const Cohort*> withHolders_;  // What is held may itself fill the cap.
};

}  // namespace

DemandSurvey surveyDemand(Partition& partition) {
  fileAsks(partition);
  return DemandSurveyor().run(partition);
}

Vector wantedBy(UserShare& user) {
  return isCappedAndWaiting(user) ? sumWithinCap(user, [](const Cohort&) { return true; })
                                  : backlogOf(user).sum;
}

}  // namespace heddle::scheduler
