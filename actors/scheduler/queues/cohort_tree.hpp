#pragma once

#include "actors/scheduler/state/tables.hpp"

// The asks of a cohort, in a treap by turn. Each subtree knows its shortest time limit and its
// newest ask, so the first that is short enough, or new enough, is found in logarithmic time.
namespace heddle::scheduler {

// As of the last call of fileAsks.
inline Turn turnOf(const Ask& ask) {
  return {ask.owner->filedRank, ask.request->key};
}

// For how long one of its containers may hold a node. kNever if it has no limit, or is a master's.
inline Millis lengthOf(const Ask& ask) {
  const Request& request = *ask.request;
  return request.forMaster ? kNever : ask.owner->app->endOfRun(0, request.timeLimitMs);
}

struct AskFilter {
  Millis longest = kNever;
  Millis askedFrom = INT64_MIN;
};

void addToTree(Cohort& cohort, Ask& ask);
void removeFromTree(Cohort& cohort, Ask& ask);

// The first in turn that passes the filter and, unless `after` is null, comes after that.
Ask* firstIn(const Cohort& cohort, const AskFilter& filter = {}, const Turn* after = nullptr);

}  // namespace heddle::scheduler
