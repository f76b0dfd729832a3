#pragma once

#include <map>
#include <string>

#include "actors/manager/state/clock.hpp"
#include "actors/model/ids.hpp"

namespace heddle::manager {

// Hands out application ids. One that is reserved ahead of its submission is good for a day, and
// only for the user who got it.
class AppIds {
public:
  AppIds(Journal& journal, const Clock& clock) : journal_(journal), clock_(clock) {}

  void load(wire::ClusterRecord::Reader counters);
  void load(wire::ReservedId::Reader reserved);
  // For a store that holds no cluster yet.
  void beginCluster();

  // Zero until the cluster has begun.
  [[nodiscard]] uint64_t clusterTime() const { return clusterTime_; }
  // Whether this cluster has handed it out. Its cluster time may be left as zero.
  [[nodiscard]] bool wasIssued(const AppId& id) const;
  [[nodiscard]] bool isReserved(uint32_t number) const { return reserved_.contains(number); }

  AppId next();
  // Both throw Error.
  AppId reserve(const std::string& user);
  AppId takeReserved(const AppId& id, const std::string& user);

  void expireReserved();

private:
  void saveCounters();
  void saveReserved(uint32_t number, const std::string& user);
  void removeReserved(uint32_t number);

  Journal& journal_;
  const Clock& clock_;
  uint64_t clusterTime_ = 0;
  uint32_t lastNumber_ = 0;
  std::map<uint32_t, Owned<wire::ReservedId>> reserved_;
  std::map<std::string, int64_t> reservedByUser_;
};

}  // namespace heddle::manager
