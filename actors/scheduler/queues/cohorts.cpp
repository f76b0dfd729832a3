#include "actors/scheduler/queues/cohorts.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "actors/model/limits.hpp"
#include "actors/scheduler/queues/ranking.hpp"

namespace heddle::scheduler {
namespace {

// `indexOf` gives the field in which a row keeps its place in the list.
template <class Row, class IndexOf>
void takeOffList(std::vector<Row*>& list, Row& row, const IndexOf& indexOf) {
  indexOf(*list.back()) = indexOf(row);
  list[std::exchange(indexOf(row), kNotListed)] = list.back();
  list.pop_back();
}

Spread spreadOf(const Request& request) {
  if (!request.group) {
    return Spread::kAny;
  }
  if (request.group->getApart()) {
    return request.group->getByRack() ? Spread::kRacksApart : Spread::kNodesApart;
  }
  return request.group->getByRack() ? Spread::kOneRack : Spread::kOneNode;
}

void countInCohort(Ask& ask, int64_t count) {
  const auto containers = static_cast<uint32_t>(std::min<int64_t>(count, limits::kTasks));
  ask.filing.cohort->containers +=
      int64_t{containers} - int64_t{std::exchange(ask.filing.containers, containers)};
  ask.owner->user->backlog.summary.reset();
}

void enterCohort(Ask& ask) {
  UserShare& user = *ask.owner->user;
  auto& [shape, cohorts] = *user.backlog.shapes.try_emplace(shapeOf(ask)).first;
  auto& cohort = cohorts[ask.containersAtOnce()];
  if (!cohort) {
    cohort = std::make_shared<Cohort>(Cohort{.shape = &shape, .atOnce = ask.containersAtOnce()});
  }
  ask.filing.cohort = cohort.get();
  addToTree(*cohort, ask);
  countInCohort(ask, ask.count);
  if (shape.gang && user.backlog.gangs++ == 0) {
    ask.owner->partition->usersWithGangs.insert(&user);
  }
}

void leaveCohort(Ask& ask) {
  UserShare& user = *ask.owner->user;
  Partition& partition = *ask.owner->partition;
  countInCohort(ask, 0);
  Cohort& cohort = *std::exchange(ask.filing.cohort, nullptr);
  removeFromTree(cohort, ask);
  if (cohort.shape->gang && --user.backlog.gangs == 0) {
    partition.usersWithGangs.erase(&user);
  }
  if (user.backlog.wokenGang == &ask) {
    user.backlog.wokenGang = nullptr;
    partition.gangsDue = true;
  }
  if (cohort.root == nullptr) {
    const auto entry = user.backlog.shapes.find(*std::exchange(cohort.shape, nullptr));
    entry->second.erase(int64_t{cohort.atOnce});
    if (entry->second.empty()) {
      user.backlog.shapes.erase(entry);
    }
  }
}

void setInUse(AppShare& share, bool inUse) {
  auto& list = share.user->backlog.appsInUse;
  if (inUse && share.inUseAt == kNotListed) {
    share.inUseAt = static_cast<uint32_t>(list.size());
    list.push_back(&share);
  } else if (!inUse && share.inUseAt != kNotListed) {
    takeOffList(list, share, [](AppShare& each) -> uint32_t& { return each.inUseAt; });
  }
}

void fileApp(AppShare& share) {
  setInUse(share, !share.used.isZero());
  const Rank rank = rankOf(share);
  if (rank == share.filedRank) {
    return;
  }
  if (share.user->appCount > 1) {  // A user's only application keeps its asks in their order.
    share.asks.forEach([](Ask& ask) {
      if (ask.filing.cohort != nullptr) {
        leaveCohort(ask);
        listForFiling(ask);
      }
    });
  }
  share.filedRank = rank;
  share.partition->gangsDue |= share.user->backlog.wokenGang != nullptr;
}

}  // namespace

void fileAsks(Partition& partition) {
  for (AppShare* share : partition.unfiledApps) {
    share->unfiledAt = kNotListed;
    fileApp(*share);
  }
  for (Ask* ask : partition.unfiled) {
    enterCohort(*ask);
  }
  partition.steps += partition.unfiledApps.size() + partition.unfiled.size();
  partition.unfiledApps.clear();
  partition.unfiled.clear();
}

void listForFiling(Ask& ask) {
  auto& unfiled = ask.owner->partition->unfiled;
  ask.filing.unfiledAt = static_cast<uint32_t>(unfiled.size());
  unfiled.push_back(&ask);
}

void forgetFiling(Ask& ask) {
  if (ask.filing.cohort != nullptr) {
    leaveCohort(ask);
  } else {
    takeOffList(ask.owner->partition->unfiled, ask,
                [](Ask& each) -> uint32_t& { return each.filing.unfiledAt; });
  }
}

void reviewFiling(Ask& ask) {
  const Cohort* cohort = ask.filing.cohort;
  if (cohort == nullptr) {
    return;
  }
  if (cohort->atOnce == ask.containersAtOnce() && cohort->shape->relax == ask.relax &&
      cohort->shape->calendarKind == ask.calendarKind) {
    countInCohort(ask, ask.count);
  } else {
    leaveCohort(ask);
    listForFiling(ask);
  }
}

void forgetFiling(AppShare& share) {
  setInUse(share, false);
  if (share.unfiledAt != kNotListed) {
    takeOffList(share.partition->unfiledApps, share,
                [](AppShare& each) -> uint32_t& { return each.unfiledAt; });
  }
}

Shape shapeOf(const Ask& ask) {
  const Request& request = *ask.request;
  return {request.need,      request.gpus, ask.calendarKind,  request.features,
          spreadOf(request), request.gang, request.forMaster, ask.relax};
}

const Backlog& backlogOf(UserShare& user) {
  auto& summary = user.backlog.summary;
  if (!summary) {
    summary.emplace();
    for (const auto& [shape, cohorts] : user.backlog.shapes) {
      int64_t containers = 0;
      Millis shortest = kNever;
      for (const auto& [atOnce, cohort] : cohorts) {
        containers += cohort->containers;
        shortest = std::min(shortest, cohort->root->filing.shortest);
      }
      user.leaf->partition->steps += cohorts.size();
      summary->add({Vector().plus(shape.need, containers),
                    Vector().plus(shape.need, cohorts.begin()->first), shape.gang, shortest});
    }
  }
  return *summary;
}

bool isPlain(const Ask& ask) {
  const App& app = *ask.owner->app;
  return ask.relax && app.avoided.empty() && (!ask.request->group || app.groups.empty()) &&
         std::ranges::all_of(ask.racks, [](const auto& rack) { return rack.second.relax; });
}

}  // namespace heddle::scheduler
