// The part of the audit that works the index of waiting asks out afresh.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "actors/model/limits.hpp"
#include "actors/scheduler/explain/audit.hpp"
#include "actors/scheduler/queues/cohorts.hpp"
#include "actors/scheduler/queues/ranking.hpp"

namespace heddle::scheduler {
namespace {

// Lists a subtree's asks in order. False if it knows its shortest or its newest wrongly.
bool listSubtree(const Ask* root, std::vector<const Ask*>& asks) {
  if (root == nullptr) {
    return true;
  }
  const size_t first = asks.size();
  bool right = listSubtree(root->filing.left, asks);
  asks.push_back(root);
  right = listSubtree(root->filing.right, asks) && right;
  Millis shortest = kNever;
  Millis newest = INT64_MIN;
  for (size_t index = first; index < asks.size(); ++index) {
    shortest = std::min(shortest, lengthOf(*asks[index]));
    newest = std::max(newest, asks[index]->askedAt);
  }
  return right && shortest == root->filing.shortest && newest == root->filing.newest;
}

// Adds its asks to `all`, and counts them in `members`.
bool isSound(const Shape& shape, const Cohort& cohort, Backlog& all, int64_t& members) {
  std::vector<const Ask*> asks;
  bool sound =
      listSubtree(cohort.root, asks) && !asks.empty() && cohort.shape == &shape &&
      std::ranges::is_sorted(asks, std::less(), [](const Ask* ask) { return turnOf(*ask); });
  int64_t containers = 0;
  for (const Ask* ask : asks) {
    const Shape own = shapeOf(*ask);
    sound = sound && ask->slot && ask->filing.cohort == &cohort && !(own < shape) &&
            !(shape < own) && ask->containersAtOnce() == cohort.atOnce;
    containers += std::min<int64_t>(ask->count, limits::kTasks);
  }
  all.add({Vector().plus(shape.need, containers), Vector().plus(shape.need, cohort.atOnce),
           shape.gang, asks.empty() ? kNever : cohort.root->filing.shortest});
  members += std::ssize(asks);
  return sound && containers == cohort.containers;
}

bool isFiledOrListed(const AppShare& app) {
  if (app.unfiledAt != kNotListed) {
    return app.partition->unfiledApps.at(app.unfiledAt) == &app;
  }
  return app.filedRank == rankOf(app) && (app.inUseAt == kNotListed) == app.used.isZero() &&
         (app.inUseAt == kNotListed || app.user->backlog.appsInUse.at(app.inUseAt) == &app);
}

bool isSound(const UserShare& user) {
  const Partition& partition = *user.leaf->partition;
  bool sound = true;
  Backlog all;
  int64_t gangs = 0;
  int64_t others = 0;
  for (const auto& [shape, cohorts] : user.backlog.shapes) {
    for (const auto& [atOnce, cohort] : cohorts) {
      sound = isSound(shape, *cohort, all, shape.gang ? gangs : others) && sound;
    }
  }
  int64_t unfiled = 0;
  user.apps.forEach([&](const AppShare& app) {
    sound = sound && isFiledOrListed(app);
    app.asks.forEach([&](const Ask& ask) {
      if (ask.filing.cohort == nullptr) {
        ++unfiled;
        sound = sound && partition.unfiled.at(ask.filing.unfiledAt) == &ask;
      }
    });
  });
  const auto& summary = user.backlog.summary;
  return sound && gangs + others + unfiled == user.waitingAsks && gangs == user.backlog.gangs &&
         partition.usersWithGangs.contains(&user) == (gangs > 0) &&
         (!summary || (summary->sum == all.sum && summary->least == all.least &&
                       summary->onlyGangs == all.onlyGangs && summary->shortest == all.shortest));
}

}  // namespace

std::string auditCohorts(const QueueShare& leaf) {
  for (const auto& [name, user] : leaf.byUser) {
    if (!isSound(user)) {
      return "the cohorts of " + name + " are not those of their asks";
    }
  }
  return "";
}

}  // namespace heddle::scheduler
