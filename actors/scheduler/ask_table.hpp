#pragma once

#include <map>
#include <string>

#include "actors/model/resources.hpp"
#include "schema/scheduler.capnp.h"

namespace heddle::scheduler {

// Asks are served in this order within an application.
struct AskKey {
  int32_t priority = 0;
  uint64_t requestId = 0;

  auto operator<=>(const AskKey&) const = default;
};

// All that an application wants under one key, and where.
struct Demand {
  struct Wanted {
    uint32_t count = 0;
    bool relax = true;
  };

  Resources size;
  Wanted total;
  std::map<std::string, Wanted> racks;
  std::map<std::string, Wanted> hosts;

  void set(wire::Ask::Reader ask);

  // A grant counts at its own level and at each wider one.
  void take(wire::Locality locality, const std::string& host, const std::string& rack);
  void restore(wire::Locality locality, const std::string& host, const std::string& rack);

  [[nodiscard]] size_t entries() const {
    return (total.count > 0 ? 1 : 0) + racks.size() + hosts.size();
  }
};

using AskTable = std::map<AskKey, Demand>;

}  // namespace heddle::scheduler
