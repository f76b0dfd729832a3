#include "actors/scheduler/preemption/user_parts.hpp"

#include <algorithm>
#include <cmath>

#include "actors/policy/shares.hpp"
#include "actors/scheduler/preemption/demand.hpp"
#include "actors/scheduler/queues/cohorts.hpp"
#include "actors/scheduler/queues/limits.hpp"

namespace heddle::scheduler {

UserParts::UserParts(QueueShare& leaf) : leaf_(leaf), partition_(*leaf.partition) {
  fileAsks(partition_);
  survey();
  divide();
}

void UserParts::survey() {
  for (auto& [name, user] : leaf_.byUser) {
    indexOfMember_[&user] = members_.size();
    members_.push_back({&user, Candidates(user)});
    for (const AppShare* app : user.backlog.appsInUse) {
      lowestPrecedence_ = std::min(lowestPrecedence_, app->app->precedence);
    }
    steps_ += 1 + user.backlog.appsInUse.size() + user.backlog.shapes.size();
  }
  forEachHolder(partition_, [&](Ask& ask) {
    if (&leafOf(ask) != &leaf_) {
      return;
    }
    Member& member = memberOf(*ask.owner->user);
    member.holders.push_back(&ask);
    for (const Hold* hold : ask.holds) {
      (hold->isClaim() ? member.claimed : member.reserved).add(ask.request->need, hold->count);
    }
  });
}

double UserParts::holdingOf(const Member& member, const Vector& change) const {
  const UserShare& user = *member.user;
  return partition_.dominantShare(
      user.used.without(member.reserved).without(user.victimUse).plus(member.claimed).plus(change));
}

double UserParts::weighed(const Member& member, const Vector& change) const {
  return holdingOf(member, change) / member.user->weight;
}

double UserParts::weighedPast(const Member& member) {
  const UserShare& user = *member.user;
  return user.past == nullptr ? 0 : user.past->averageNow() / user.weight;
}

bool UserParts::isOver(const Member& member, const Vector& change) const {
  return holdingOf(member, change) > member.part + kRounding;
}

bool UserParts::isUnder(const Member& member, const Vector& change) const {
  return holdingOf(member, change) < member.part - kRounding;
}

void UserParts::divide() {
  double whole = 0;
  std::vector<Recipient> recipients;
  recipients.reserve(members_.size());
  for (const Member& member : members_) {
    whole += holdingOf(member, {});
    const Vector more =
        withinUserLimit(*member.user, wantedBy(*member.user)).without(member.claimed);
    recipients.push_back({member.user->weight, 0, holdingOf(member, more)});
  }
  const auto parts = waterFill(std::llround(whole), recipients);
  for (size_t index = 0; index < members_.size(); ++index) {
    members_[index].part = static_cast<double>(parts[index]);
  }
}

}  // namespace heddle::scheduler
