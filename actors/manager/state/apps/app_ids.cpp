#include "actors/manager/state/apps/app_ids.hpp"

#include <utility>

#include "actors/model/counts.hpp"
#include "actors/model/error.hpp"
#include "actors/model/limits.hpp"

namespace heddle::manager {
namespace {

constexpr uint64_t kReservedMs = 24ULL * 3600 * 1000;

}  // namespace

void AppIds::load(wire::ClusterRecord::Reader counters) {
  clusterTime_ = counters.getClusterTime();
  lastNumber_ = counters.getLastApp();
}

void AppIds::load(wire::ReservedId::Reader reserved) {
  reserved_.emplace(reserved.getNumber(), reserved);
  ++reservedByUser_[str(reserved.getUser())];
}

void AppIds::beginCluster() {
  clusterTime_ = clock_.now();
  saveCounters();
}

bool AppIds::wasIssued(const AppId& id) const {
  return id.number > 0 && id.number <= lastNumber_ &&
         (id.clusterTime == 0 || id.clusterTime == clusterTime_);
}

AppId AppIds::next() {
  ++lastNumber_;
  saveCounters();
  return {clusterTime_, lastNumber_};
}

AppId AppIds::reserve(const std::string& user) {
  if (std::cmp_greater_equal(reservedByUser_[user], limits::kReservedIds)) {
    throw Error("{} has {} new application ids with nothing submitted; use those, or wait a day",
                user, limits::kReservedIds);
  }
  ++reservedByUser_[user];
  const AppId id = next();
  saveReserved(id.number, user);
  return id;
}

AppId AppIds::takeReserved(const AppId& id, const std::string& user) {
  const auto found = reserved_.find(id.number);
  if (id.clusterTime != clusterTime_ || found == reserved_.end() ||
      view(found->second->getUser()) != user) {
    throw Error("{} was not given to {} in the last day; ask for a new application id", id.text(),
                user);
  }
  removeReserved(id.number);
  return id;
}

void AppIds::expireReserved() {
  const auto time = clock_.bounds();
  while (!reserved_.empty() && reserved_.begin()->second->getAt() + kReservedMs < time.certain) {
    removeReserved(reserved_.begin()->first);
  }
  // Ids expire in order, so one that is dated in the future would keep all that came after it.
  if (!reserved_.empty() && time.isBefore(reserved_.begin()->second->getAt())) {
    saveReserved(reserved_.begin()->first, str(reserved_.begin()->second->getUser()));
  }
}

void AppIds::saveCounters() {
  journal_.put(keys::kCluster, [&](auto out) {
    auto record = out.initCluster();
    record.setClusterTime(clusterTime_);
    record.setLastApp(lastNumber_);
  });
}

void AppIds::saveReserved(uint32_t number, const std::string& user) {
  const auto reserved = reserved_[number] = Owned<wire::ReservedId>::build([&](auto out) {
    out.setNumber(number);
    out.setUser(user);
    out.setAt(clock_.bounds().latest);
  });
  journal_.put(keys::reservedId(number), [&](auto out) { out.setReservedId(*reserved); });
}

void AppIds::removeReserved(uint32_t number) {
  addTo(reservedByUser_, str(reserved_.extract(number).mapped()->getUser()), -1);
  journal_.erase(keys::reservedId(number));
}

}  // namespace heddle::manager
