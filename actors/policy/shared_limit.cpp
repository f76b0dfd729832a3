#include "actors/policy/shared_limit.hpp"

#include <algorithm>

namespace heddle {

bool leavesEnough(int64_t held, int64_t amount, int64_t used, int64_t limit, double headroom) {
  constexpr double kRoundingError = 1e-9;  // 29% of 100 is 29.
  const double kept = std::min(static_cast<double>(std::max<int64_t>(held + amount - 1, 0)),
                               (headroom * static_cast<double>(limit)) + kRoundingError);
  return limit - used - amount >= static_cast<int64_t>(kept);
}

void SharedLimit::add(const std::string& holder, int64_t change, uint64_t since) {
  const auto entry = holdings_.try_emplace(holder).first;
  Holding& holding = entry->second;
  ranks_.erase({-holding.amount, holding.since, holder});
  holding = {holding.amount + change, since};
  total_ += change;
  if (holding.amount == 0) {
    holdings_.erase(entry);
  } else {
    ranks_.emplace(-holding.amount, since, holder);
  }
}

int64_t SharedLimit::heldBy(std::string_view holder) const {
  const auto found = holdings_.find(holder);
  return found == holdings_.end() ? 0 : found->second.amount;
}

}  // namespace heddle
