#pragma once

#include "actors/manager/state/cluster.hpp"

namespace heddle::manager {

// Ids that were handed out ahead of their submissions. Only the user who got one may use it.
class ReservedIds {
public:
  explicit ReservedIds(Cluster& cluster);

  // Both throw Error.
  AppId reserve(const std::string& user);
  uint32_t take(const AppId& id, const std::string& user);

  void expire();

private:
  void save(uint32_t number, const std::string& user);
  void remove(uint32_t number);

  Cluster& cluster_;
  std::map<std::string, int64_t> byUser_;
};

}  // namespace heddle::manager
