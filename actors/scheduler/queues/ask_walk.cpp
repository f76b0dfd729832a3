#include "actors/scheduler/queues/ask_walk.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "actors/scheduler/queues/ranking.hpp"

namespace heddle::scheduler {

bool AskWalk::isLater(const Head& a, const Head& b) {
  if (a.amongUsers != b.amongUsers) {
    return b.amongUsers < a.amongUsers;
  }
  return a.user.data() == b.user.data() || a.user == b.user ? b.turn < a.turn : b.user < a.user;
}

void AskWalk::push(Ask* ask, std::shared_ptr<Cohort> cohort, const AskFilter& filter) {
  if (ask == nullptr) {
    return;
  }
  ++ask->owner->partition->steps;
  Head& head = heap_.emplace_back(
      Head{{}, {}, turnOf(*ask), ask->shared_from_this(), std::move(cohort), filter});
  if (of_ == Of::kOneLeaf) {
    std::tie(head.amongUsers, head.user, std::ignore) = turnInLeaf(*ask->owner);
  }
  std::ranges::push_heap(heap_, isLater);
}

void AskWalk::add(const std::shared_ptr<Cohort>& cohort, const AskFilter& filter) {
  push(firstIn(*cohort, filter), cohort, filter);
}

void AskWalk::addAllOf(const UserShare& user) {
  for (const auto& [shape, cohorts] : user.backlog.shapes) {
    for (const auto& [atOnce, cohort] : cohorts) {
      add(cohort);
    }
  }
}

void AskWalk::add(Ask& ask) {
  push(&ask, nullptr, {});
}

void AskWalk::next(const AskFilter& filter) {
  const std::shared_ptr<Ask> left = heap_.front().ask;
  while (!heap_.empty() && (heap_.front().ask == left || !heap_.front().ask->slot)) {
    std::ranges::pop_heap(heap_, isLater);
    Head head = std::move(heap_.back());
    heap_.pop_back();
    if (head.cohort) {
      const AskFilter more = head.ask == left ? filter : AskFilter();
      const AskFilter both{std::min(more.longest, head.filter.longest),
                           std::max(more.askedFrom, head.filter.askedFrom)};
      Ask* following = firstIn(*head.cohort, both, &head.turn);
      push(following, std::move(head.cohort), both);
    }
  }
}

}  // namespace heddle::scheduler
