#include "actors/manager/state/apps/history.hpp"

#include "actors/model/limits.hpp"

namespace heddle::manager {

void History::add(const App& finished) {
  recent_.emplace(Key(finished.finishedAt, finished.id.number),
                  Entry{finished.user,
                        {static_cast<int64_t>(finished.keptInputBytes),
                         static_cast<int64_t>(finished.containersEnded), 1}});
}

std::optional<History::Expired> History::takeExpired(wire::Config::Reader config, uint64_t now) {
  const auto retention = config.getHistory();
  const auto hasOlderThan = [now](const std::map<Key, Entry>& entries, uint64_t seconds) {
    return !entries.empty() && entries.begin()->first.first + (seconds * 1000) <= now;
  };
  while (hasOlderThan(recent_, retention.getMinAgeSeconds())) {
    const auto entry = counted_.insert(recent_.extract(recent_.begin())).position;
    count(entry->first, entry->second, 1);
  }
  if (hasOlderThan(counted_, retention.getAgeSeconds())) {
    return Expired{remove(counted_.begin()->first)};
  }
  const std::array<uint64_t, kLimits> most{retention.getInputMib() * limits::kMib,
                                           retention.getContainers(), retention.getApplications()};
  for (size_t limit = 0; limit < kLimits; ++limit) {
    if (const Use& use = uses_.at(limit); std::cmp_greater(use.amounts.total(), most.at(limit))) {
      return Expired{remove(*use.byUser.at(use.amounts.heaviest()).begin()), kSettings.at(limit)};
    }
  }
  return std::nullopt;
}

void History::count(const Key& key, const Entry& entry, int64_t sign) {
  for (size_t limit = 0; limit < kLimits; ++limit) {
    const int64_t amount = entry.amounts.at(limit);
    if (amount == 0) {
      continue;
    }
    Use& use = uses_.at(limit);
    std::set<Key>& own = use.byUser[entry.user];
    if (sign > 0) {
      own.insert(key);
    } else {
      own.erase(key);
    }
    use.amounts.add(entry.user, sign * amount, own.empty() ? 0 : own.begin()->first);
    if (own.empty()) {
      use.byUser.erase(entry.user);
    }
  }
}

uint32_t History::remove(Key key) {
  count(key, counted_.extract(key).mapped(), -1);
  return key.second;
}

}  // namespace heddle::manager
