#pragma once

#include <cstdint>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "actors/scheduler/preemption/candidates.hpp"

namespace heddle::scheduler {

// What each user of a leaf holds, and their part of what the leaf holds, during one round of
// preemption between users.
class UserParts {
public:
  static constexpr double kRounding = 1;  // Parts are whole MiB.

  struct Member {
    UserShare* user;
    Candidates candidates;
    std::vector<Ask*> holders{};  // Their asks that had holds when the round began.
    Vector reserved{};
    Vector claimed{};
    double part = 0;  // As a dominant share.
  };

  explicit UserParts(QueueShare& leaf);

  std::vector<Member>& members() { return members_; }
  Member& memberOf(const UserShare& user) { return members_[indexOfMember_.at(&user)]; }

  // What the user will have once victims have gone and claims are placed, and with this change.
  [[nodiscard]] double holdingOf(const Member& member, const Vector& change) const;
  [[nodiscard]] double weighed(const Member& member, const Vector& change) const;
  [[nodiscard]] static double weighedPast(const Member& member);
  [[nodiscard]] bool isOver(const Member& member, const Vector& change) const;
  [[nodiscard]] bool isUnder(const Member& member, const Vector& change) const;

  // Among the applications that use anything.
  [[nodiscard]] int32_t lowestPrecedence() const { return lowestPrecedence_; }
  // How many rows it took to work this out.
  [[nodiscard]] size_t steps() const { return steps_; }

private:
  void survey();
  // Divides what the users hold between them by weight, giving none more than they want.
  void divide();

  QueueShare& leaf_;
  Partition& partition_;
  int32_t lowestPrecedence_ = INT32_MAX;
  std::vector<Member> members_;  // By name.
  absl::flat_hash_map<const UserShare*, size_t> indexOfMember_;
  size_t steps_ = 0;
};

}  // namespace heddle::scheduler
