#include "actors/manager/state/apps/app_ids.hpp"

#include "actors/model/counts.hpp"
#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"
#include "actors/model/store_keys.hpp"

namespace heddle::manager {
namespace {

constexpr uint64_t kReservedMs = 24ULL * 3600 * 1000;

}  // namespace

ReservedIds::ReservedIds(Cluster& cluster) : cluster_(cluster) {
  for (const auto& [number, reserved] : cluster_.reservedIds) {
    ++byUser_[str(reserved->getUser())];
  }
}

AppId ReservedIds::reserve(const std::string& user) {
  if (std::cmp_greater_equal(byUser_[user], limits::kReservedIds)) {
    throw Error("{} has {} new application ids with nothing submitted; use those, or wait a day",
                user, limits::kReservedIds);
  }
  ++byUser_[user];
  const uint32_t number = ++cluster_.lastApp;
  cluster_.writeCounters();
  save(number, user);
  return {cluster_.clusterTime, number};
}

void ReservedIds::save(uint32_t number, const std::string& user) {
  const auto reserved = cluster_.reservedIds[number] =
      Owned<wire::ReservedId>::build([&](auto out) {
        out.setNumber(number);
        out.setUser(user);
        out.setAt(cluster_.time().latest);
      });
  cluster_.journal.put(keys::reservedId(number), [&](auto out) { out.setReservedId(*reserved); });
}

uint32_t ReservedIds::take(const AppId& id, const std::string& user) {
  const auto found = cluster_.reservedIds.find(id.number);
  if (id.clusterTime != cluster_.clusterTime || found == cluster_.reservedIds.end() ||
      view(found->second->getUser()) != user) {
    throw Error("{} was not given to {} in the last day; ask for a new application id", id.text(),
                user);
  }
  remove(id.number);
  return id.number;
}

void ReservedIds::expire() {
  const auto& all = cluster_.reservedIds;
  const auto time = cluster_.time();
  while (!all.empty() && all.begin()->second->getAt() + kReservedMs < time.certain) {
    remove(all.begin()->first);
  }
  // Or it would keep all that came after it.
  if (!all.empty() && time.isBefore(all.begin()->second->getAt())) {
    save(all.begin()->first, str(all.begin()->second->getUser()));
  }
}

void ReservedIds::remove(uint32_t number) {
  addTo(byUser_, str(cluster_.reservedIds.extract(number).mapped()->getUser()), -1);
  cluster_.journal.erase(keys::reservedId(number));
}

}  // namespace heddle::manager
