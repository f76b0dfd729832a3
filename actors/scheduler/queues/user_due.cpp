#include "actors/scheduler/queues/user_due.hpp"

#include <algorithm>

namespace heddle::scheduler {

double dueMibOf(const UserShare& user) {
  const QueueShare& leaf = *user.leaf;
  const Partition& partition = *leaf.partition;
  const double whole =
      std::max(partition.dominantShare(guaranteeOf(leaf)), partition.dominantShare(leaf.used));
  return leaf.usersWeight > 0 ? whole * user.weight / leaf.usersWeight : 0;
}

bool isUnderDue(const UserShare& user) {
  return user.leaf->partition->dominantShare(user.used) < dueMibOf(user);
}

}  // namespace heddle::scheduler
