#pragma once

#include "actors/appmaster/sdk/master.hpp"
#include "actors/model/owned.hpp"
#include "actors/model/resources.hpp"

namespace heddle {

inline NodeInfo nodeInfoFrom(wire::NodeReport::Reader report) {
  const auto spec = report.getSpec();
  NodeInfo info{.rack = str(spec.getRack()),
                .label = str(spec.getLabel()),
                .state = report.getState(),
                .capacity = Resources::from(spec.getCapacity()),
                .used = Resources::from(report.getUsed()),
                .containers = report.getContainers(),
                .note = str(report.getNote())};
  if (report.getSince() != 0) {
    info.since =
        std::chrono::system_clock::time_point(std::chrono::milliseconds(report.getSince()));
  }
  return info;
}

}  // namespace heddle
