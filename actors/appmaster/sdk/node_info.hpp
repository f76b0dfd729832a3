#pragma once

#include "actors/appmaster/sdk/master.hpp"
#include "actors/model/owned.hpp"
#include "actors/model/resources.hpp"

namespace heddle {

inline NodeInfo nodeInfoFrom(wire::NodeReport::Reader report) {
  const auto spec = report.getSpec();
  return {.rack = str(spec.getRack()),
          .label = str(spec.getLabel()),
          .state = report.getState(),
          .capacity = Resources::from(spec.getCapacity()),
          .used = Resources::from(report.getUsed()),
          .containers = report.getContainers()};
}

}  // namespace heddle
