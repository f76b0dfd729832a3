#include "actors/scheduler/preemption/candidates.hpp"

#include "actors/scheduler/queues/ranking.hpp"

namespace heddle::scheduler {

bool Candidates::precedes(const Allocation* a, const Allocation* b) {
  return a->owner != b->owner ? turnInLeaf(*b->owner) < turnInLeaf(*a->owner)
                              : std::tie(a->request->key.priority, a->id) >
                                    std::tie(b->request->key.priority, b->id);
}

const Candidate* Candidates::at(size_t index, bool masters) {
  if (!unlisted_) {
    unlisted_.emplace();
    const auto listAppsOf = [&](const UserShare& user) {
      const auto& apps = user.backlog.appsInUse;
      unlisted_->insert(unlisted_->end(), apps.begin(), apps.end());
      leaf_->partition->steps += apps.size();
    };
    if (only_ != nullptr) {
      listAppsOf(*only_);
    } else {
      leaf_->users.forEach(listAppsOf);
    }
    std::ranges::sort(*unlisted_, std::less(),
                      [](const AppShare* share) { return turnInLeaf(*share); });
  }
  const auto& listed = masters ? masters_ : others_;
  for (; index >= listed.size() && !unlisted_->empty(); unlisted_->pop_back()) {
    std::vector<Allocation*> own = unlisted_->back()->app->allocations;
    std::erase_if(own, [&](const Allocation* each) {
      return each->owner != unlisted_->back() || each->exempt || each->borrowed;
    });
    std::ranges::sort(own, precedes);
    for (Allocation* each : own) {
      (each->request->forMaster ? masters_ : others_).push_back({each, each->startedAt});
    }
  }
  return index < listed.size() ? &listed[index] : nullptr;
}

}  // namespace heddle::scheduler
